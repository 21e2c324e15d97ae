/* One reactor's connections that wait for their sender's rate. Each sender has a queue, so that its
 * connections take turns in the order they came, however many there are.
 *
 * It belongs to the reactor's thread. */
#pragma once

#include <sys/queue.h>

#include "input/rate/rate_limiter.h"
#include "reactor/reactor.h"

struct source;
struct throttle;

/* Part of every connection. It starts zeroed. */
struct throttle_place {
    struct source *source;
    const struct address *peer;
    struct throttle_queue *queue; /* while it waits */
    TAILQ_ENTRY(throttle_place) link;
};

/* Borrows both. */
struct throttle *throttle_new(struct reactor *reactor, struct rate_limiter *limiter);

/* No connection may be waiting. */
void throttle_free(struct throttle *throttle);

/* How many records the connection may read now, or UINT64_MAX for any number. */
uint64_t throttle_allowance(struct throttle *throttle, const struct throttle_place *place,
                            const struct quota *quota);

void throttle_charge(struct throttle *throttle, const struct quota *quota, uint64_t records);

/* Suspends the source's reader. In its turn, the reader is resumed and `on_input` is called. */
void throttle_wait(struct throttle *throttle, struct throttle_place *place,
                   const struct quota *quota);

/* Ends the connection's wait, if it is waiting. */
void throttle_leave(struct throttle_place *place);

/* For a stop: gives every waiting connection its turn, and ends all limiting. */
void throttle_lift(struct throttle *throttle);
