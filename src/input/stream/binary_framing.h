/* The two protocols whose frames start with a binary length: ACE's logging records, kept with their
 * header for its byte order, and the pickles of Python's logging handlers, kept without. */
#pragma once

#include "base/error.h"
#include "input/stream/frame_output.h"
#include "input/stream/protocol.h"

/* Starts zeroed. */
struct binary_framing {
    uint64_t skip_count; /* what is left of an oversize frame */
};

enum match binary_framing_recognise_ace(struct slice bytes);
enum match binary_framing_recognise_pickle(struct slice bytes);

/* Whether the first frame of bytes that were recognised also ends as the protocol's do. */
enum match binary_framing_confirm(enum protocol protocol, struct slice bytes, size_t limit);

/* Takes whole frames off the front of `bytes`. Fails at one that is not of the protocol, after
 * which nothing in the stream can be trusted. */
bool binary_framing_cut(struct binary_framing *framing, enum protocol protocol, struct slice *bytes,
                        struct frame_output *output, struct error *error);

/* The stream has ended with `rest` unused. */
void binary_framing_finish(enum protocol protocol, struct slice rest, struct frame_output *output);

/* If the datagram is one whole pickle with its length, gives the pickle; else the empty slice. */
struct slice binary_framing_pickle_in(struct slice datagram);
