/* The Logging_Acceptor: it accepts connections on one listening socket, and has a Logging_Handler
 * made for each. */
#pragma once

#include "input/stream/logging_handler.h"

/* Decides on which reactor a connection's handler runs, and starts it. */
struct dispatcher {
    void (*dispatch)(void *context, const struct connection_setup *setup);
    void *context;
};

/* The intake owns the acceptor, and the acceptor `fd`. Borrows `input`. */
struct source *logging_acceptor_start(struct intake *intake, const struct input *input, int fd,
                                      struct dispatcher dispatcher);
