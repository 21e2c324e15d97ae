/* The Logging_Handler: it reads one connection, cuts whole frames, and adds them to the turn's
 * batch. Between reads it holds a buffer only for an unfinished frame or a reply that must wait. */
#pragma once

#include "input/intake.h"

struct connection_setup {
    const struct input *input; /* borrowed */
    int fd;                    /* counted among DESCRIPTORS_CONNECTIONS */
    struct address peer;
    bool is_tls;
};

/* The handler takes over the descriptor, and frees itself when the connection ends. */
void logging_handler_start(struct intake *intake, const struct connection_setup *setup);

/* Gives the peer's address. The source's `is_connection` must be set. */
struct slice logging_handler_peer(struct source *source);
