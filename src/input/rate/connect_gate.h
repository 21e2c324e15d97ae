/* Slows a sender that connects for each record, which a pause in reading would not slow. While
 * many of its connections wait for its rate, its requests to connect wait too.
 *
 * It belongs to the reactor's thread. */
#pragma once

#include "input/intake.h"
#include "net/connect_filter.h"

/* Set `listener`, and zero the rest. */
struct connect_gate {
    struct source *listener;
    struct address held[CONNECT_FILTER_MOST];
    size_t count;
    struct event_handler *timer; /* while it holds any back */
};

/* Call it for each connection that is accepted, if the input has rates. */
void connect_gate_watch(struct connect_gate *gate, const struct address *peer);

/* Lets all connect again. Call it before the socket is closed or passed on. */
void connect_gate_open(struct connect_gate *gate);
