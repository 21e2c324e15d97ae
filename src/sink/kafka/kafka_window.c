#include "sink/kafka/kafka_window.h"

#include <stdlib.h>

#include "base/memory.h"

#define CAPACITY (6 * MIB)

/* The bytes that a message takes beyond its text: our struct, and librdkafka's for it and its
 * header. */
enum { OVERHEAD = 512 };

static size_t cost_of(const struct kafka_message *message)
{
    return OVERHEAD + message->key.length + message->value.length;
}

void kafka_window_init(struct kafka_window *window)
{
    STAILQ_INIT(&window->messages);
    window->cost = 0;
}

void kafka_window_destroy(struct kafka_window *window)
{
    kafka_window_drop_before(window, NULL);
}

static struct slice copy_to(char *place, struct slice bytes)
{
    if (bytes.length)
        memcpy(place, bytes.data, bytes.length);
    return (struct slice){place, bytes.length};
}

struct kafka_message *kafka_window_add(struct kafka_window *window, uint64_t position,
                                       struct slice key, struct slice value)
{
    struct kafka_message *message =
        memory_resize(NULL, 1, sizeof *message + key.length + value.length);
    *message = (struct kafka_message){.position = position};
    message->key = copy_to(message->bytes, key);
    message->value = copy_to(message->bytes + key.length, value);
    STAILQ_INSERT_TAIL(&window->messages, message, link);
    window->cost += cost_of(message);
    return message;
}

bool kafka_window_has_room(const struct kafka_window *window)
{
    return window->cost < CAPACITY;
}

bool kafka_window_is_empty(const struct kafka_window *window)
{
    return STAILQ_EMPTY(&window->messages);
}

struct kafka_message *kafka_window_first_undelivered(const struct kafka_window *window)
{
    struct kafka_message *message = STAILQ_FIRST(&window->messages);
    while (message && message->is_delivered)
        message = STAILQ_NEXT(message, link);
    return message;
}

void kafka_window_drop_before(struct kafka_window *window, const struct kafka_message *kept)
{
    for (struct kafka_message *first; (first = STAILQ_FIRST(&window->messages)) != kept;) {
        STAILQ_REMOVE_HEAD(&window->messages, link);
        window->cost -= cost_of(first);
        free(first);
    }
}
