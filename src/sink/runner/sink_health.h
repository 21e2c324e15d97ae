/* Whether a sink is stuck, and why. It tells the operator once when that begins, or the cause
 * changes, and once when it ends. Any thread may call. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "spool/cursor.h"

struct sink_condition {
    bool stuck;
    struct error last_error; /* its text is empty if there has been none */
    int64_t last_error_time;
};

/* Starts as {.cursor, .mutex = PTHREAD_MUTEX_INITIALIZER}. */
struct sink_health {
    struct cursor *cursor; /* which is told too */
    pthread_mutex_t mutex;
    struct sink_condition condition;
};

void sink_health_fail(struct sink_health *health, const struct error *error);
void sink_health_recover(struct sink_health *health);
struct sink_condition sink_health_condition(struct sink_health *health);
