/* Joins the chunks of GELF messages, which may come in any order, twice, or never. The messages
 * that wait are limited in number, memory and time, and so is each address's share. Whatever is
 * dropped is counted and reported. It does no I/O, and reads no clock. */
#pragma once

#include "base/buffer.h"
#include "net/address.h"

enum {
    GELF_MOST_WAITING = 1024,
    GELF_MOST_MEMORY = 32 << 20,
    GELF_SHARES = 4,   /* one address may use each limit divided by this */
    GELF_PATIENCE = 5, /* in calls of gelf_chunks_age */
    GELF_REMEMBERED = 256
};

/* Starts zeroed. */
struct gelf_chunks {
    struct gelf_message *waiting; /* the oldest first */
    size_t count;
    /*
     * The messages that were most recently joined or dropped, so that their late chunks are not
     * counted as a new loss.
     */
    struct gelf_memory {
        uint32_t key;
        uint32_t checksum;
    } ended[GELF_REMEMBERED];
    size_t ended_count;
};

static inline bool gelf_chunks_is_chunk(struct slice datagram)
{
    return slice_starts_with(datagram, SLICE("\x1e\x0f"));
}

/* If this chunk completes a message, returns true and appends that to the empty `joined`. */
bool gelf_chunks_add(struct gelf_chunks *chunks, const struct address *peer, struct slice datagram,
                     struct buffer *joined);

/* Call it once a second while `count` is not 0. It drops the messages that have had their time. */
void gelf_chunks_age(struct gelf_chunks *chunks);

/* Drops the messages that still wait. */
void gelf_chunks_free(struct gelf_chunks *chunks);

/* Counts and reports a message that is dropped, with words that follow "because". */
void gelf_report_drop(const struct address *peer, const char *cause);
