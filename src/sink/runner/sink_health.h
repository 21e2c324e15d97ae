/* Whether a sink is stuck, and why. It tells the operator once when that begins, or the cause
 * changes, and once when it ends. Any thread may call. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/clock.h"
#include "sink/sink_storage.h"
#include "spool/cursor.h"

/* How often sink_health_watch is to be called. */
#define SINK_WATCH_INTERVAL (3 * SECOND)

struct sink_condition {
    bool stuck;
    struct error last_error; /* its text is empty if there has been none */
    int64_t last_error_time;
    struct sink_storage storage;
};

/* Starts as {.cursor, .mutex = PTHREAD_MUTEX_INITIALIZER}. */
struct sink_health {
    struct cursor *cursor; /* is also told when the sink is stuck */
    _Atomic int64_t excused_until;
    pthread_mutex_t mutex;
    struct sink_condition condition;
    uint64_t watched_position;
    unsigned idle_watches; /* in a row, that saw records waiting and no progress */
    bool is_only_idle;     /* it is stuck for that alone, so any progress ends it */
};

void sink_health_fail(struct sink_health *health, const struct error *error);
void sink_health_recover(struct sink_health *health);
void sink_health_set_storage(struct sink_health *health, struct sink_storage storage);
struct sink_condition sink_health_condition(struct sink_health *health);

/* Says that the sink holds its records on purpose until `time`, on the steady clock. */
void sink_health_expect_nothing_until(struct sink_health *health, int64_t time);

/* Marks the sink as stuck if it has records waiting and confirms none for long. Call it from
 * another thread than the sink's, which may be blocked in any call. */
void sink_health_watch(struct sink_health *health, uint64_t position, bool has_backlog);
