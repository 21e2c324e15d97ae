/* Walks the sound batches of one segment file. Bytes that fail their checksum are copied to the
 * folder "damaged" beside the segments, reported once, and passed over. */
#pragma once

#include "base/error.h"
#include "spool/batch.h"

/* Set the first five members and zero the rest. The caller owns the descriptor. */
struct segment_scan {
    const char *folder; /* NULL for a temporary spool */
    uint64_t first;
    int fd;
    uint32_t salt;      /* the spool's */
    bool has_stale_end; /* what follows the last batch with a sound header is no damage */

    uint64_t offset; /* of the next batch */
    struct buffer window;
    uint64_t window_offset;
};

enum scan_result { SCAN_BATCH, SCAN_END, SCAN_FAILED };

/* Gives the next batch within the file's first `size` bytes that has a position from `wanted` on.
 * The body is valid until the next call. */
enum scan_result segment_scan_next(struct segment_scan *scan, uint64_t size, uint64_t wanted,
                                   struct batch_header *header, struct slice *body,
                                   struct error *error);

void segment_scan_free(struct segment_scan *scan);
