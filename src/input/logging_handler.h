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

/* The rest take a source whose `is_connection` is set. */

struct slice logging_handler_peer(struct source *source);

/* Goes on under an input's new settings, even in the middle of a frame. */
void logging_handler_adopt(struct source *source, const struct input *input);

/* After a drain that keeps connections: appends what the next server needs, if this one can be
 * kept. Once that is stored, logging_handler_forget keeps its unfinished frame from becoming a
 * record. */
bool logging_handler_save(struct source *source, struct buffer *out);
void logging_handler_forget(struct source *source);

/* Goes on from what was saved. With an `fd` of -1, the connection has ended there. */
void logging_handler_restore(struct intake *intake, const struct input *input, int fd,
                             struct slice saved);
