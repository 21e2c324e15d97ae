/* The messages that a Kafka sink has made and not yet confirmed, in the spool's order. Partitions
 * finish in any order, so the cursor can move only up to the oldest that is not delivered. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "base/slice.h"

struct kafka_message {
    STAILQ_ENTRY(kafka_message) link;
    uint64_t position;
    bool is_delivered;
    struct slice key;
    struct slice value;
    char bytes[];
};

struct kafka_window {
    STAILQ_HEAD(, kafka_message) messages;
    size_t cost; /* about the memory that they take, here and in librdkafka */
};

void kafka_window_init(struct kafka_window *window);
void kafka_window_destroy(struct kafka_window *window);

/* Copies the bytes. The message stays where it is until it is dropped. */
struct kafka_message *kafka_window_add(struct kafka_window *window, uint64_t position,
                                       struct slice key, struct slice value);

/* With room, it takes one more message of any size. */
bool kafka_window_has_room(const struct kafka_window *window);
bool kafka_window_is_empty(const struct kafka_window *window);

/* The oldest message that is not delivered, or NULL. */
struct kafka_message *kafka_window_first_undelivered(const struct kafka_window *window);

/* Frees the messages before `kept`, or all if that is NULL. */
void kafka_window_drop_before(struct kafka_window *window, const struct kafka_message *kept);
