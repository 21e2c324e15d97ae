/* One idempotent producer of librdkafka's. It retries through any outage by itself, and writes what
 * becomes of each message into that message. It belongs to the sink's thread, and never waits for a
 * broker.
 *
 * At the first error that a retry would not cure it halts, so that no record overtakes one that
 * failed. What it has not delivered by then is for another producer to send. */
#pragma once

#include "sink/kafka/kafka_window.h"
#include "sink/sink.h"

struct kafka_producer;

struct kafka_producer_state {
    size_t unreported;     /* messages that librdkafka still has */
    bool halted;           /* `trouble` then says why, with SINK_REFUSED if messages are at fault */
    bool is_broken;        /* if it is halted and not broken, it will deliver the unreported ones */
    size_t oversize_batch; /* the bytes of a batch of several, if its size was the fault */
    struct error trouble;  /* the latest error since a delivery, or empty text */
};

/* A `largest_batch` other than 0 takes the place of the configured size. */
struct kafka_producer *kafka_producer_new(const struct sink_setup *setup, size_t largest_batch,
                                          struct error *error);

/* Abandons what is unreported. It can block while librdkafka is resolving a name. */
void kafka_producer_free(struct kafka_producer *producer);

/* Borrows the message until it is delivered, or the producer is freed. Does nothing once halted. */
void kafka_producer_send(struct kafka_producer *producer, struct kafka_message *message);

/* Restarts a producer that is halted but not broken. */
void kafka_producer_resume(struct kafka_producer *producer);

/* Readable when kafka_producer_serve has something to do. */
int kafka_producer_fd(const struct kafka_producer *producer);

/* Takes in librdkafka's delivery reports, errors and log. */
void kafka_producer_serve(struct kafka_producer *producer);

const struct kafka_producer_state *kafka_producer_state(const struct kafka_producer *producer);
