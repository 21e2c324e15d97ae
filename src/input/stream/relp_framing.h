/* The server's side of a RELP session. It writes each reply at once, and leaves it to the caller to
 * hold them until the records before them are safe. */
#pragma once

#include "base/error.h"
#include "input/stream/frame_output.h"
#include "input/stream/protocol.h"

/* Starts zeroed. */
struct relp_framing {
    uint64_t skip_count; /* what is left of an oversize frame's data */
    bool needs_trailer;
    bool closed; /* the client has said that it is done */
};

enum match relp_framing_recognise(struct slice bytes);

/* Whether the bytes start with the header of a record's frame. */
bool relp_framing_starts_record(struct slice bytes);

/* Takes whole frames off the front of `bytes`. Fails at one that is malformed. An unfinished frame
 * is never a record, since the client sends it again. */
bool relp_framing_cut(struct relp_framing *framing, struct slice *bytes,
                      struct frame_output *output, struct error *error);

/* Tells the client that the server is closing, so that it reconnects and sends the rest again. */
void relp_framing_say_goodbye(struct buffer *replies);
