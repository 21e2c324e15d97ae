/* Undoes GELF's chunking and compression, so that only plain frames reach the spool. Any other
 * datagram of text goes on to datagram_framing. */
#pragma once

#include "input/datagram/gelf_chunks.h"
#include "input/stream/frame_output.h"

/* One for each socket. Starts zeroed. */
struct gelf_unpacker {
    struct gelf_chunks chunks;
    struct buffer text; /* scratch */
};

/*
 * Adds the frames that the datagram holds or completes. Decompression stops soon after the output's
 * limit, and the message is then cut like any other long record.
 */
void gelf_unpacker_feed(struct gelf_unpacker *unpacker, const struct address *peer,
                        struct slice datagram, bool is_local, struct frame_output *output);

void gelf_unpacker_free(struct gelf_unpacker *unpacker);
