/* The sending end of RELP: numbers the commands, and matches the answers to them. It does no I/O.
 */
#pragma once

#include "base/error.h"
#include "net/relp.h"

/* Enough to keep a receiver busy while it syncs. At most this many repeat after a break. */
enum { RELP_WINDOW_SIZE = 1024 };

/* Starts zeroed. Commands are counted from 0. */
struct relp_window {
    uint64_t first; /* the oldest with no answer */
    uint64_t next;
    uint64_t answered_bytes; /* the size of the frames before `first` */
    bool is_peer_logpond;    /* by its answer to `open` */
    struct {
        size_t size;
        bool answered;
    } frames[RELP_WINDOW_SIZE];
};

bool relp_window_is_full(const struct relp_window *window);
bool relp_window_is_empty(const struct relp_window *window);

/* Where the oldest frame with no answer ends, counted as `answered_bytes` is. There must be one. */
uint64_t relp_window_first_end(const struct relp_window *window);

/* Appends a command's frame to `out`. The window must not be full. */
void relp_window_add(struct relp_window *window, struct slice command, struct slice data,
                     struct buffer *out);

/* Takes the whole answers off the front of `heard`. They may come in any order. Fails at one
 * that is not a success, with an error whose text is meant to follow the receiver's name. Its
 * code is ESHUTDOWN if the receiver is closing in good order, and EBADMSG if it refuses a
 * record. */
bool relp_window_take_answers(struct relp_window *window, struct buffer *heard,
                              struct error *error);
