/* Writes the page that sums up a block by its streams: see docs/store-format.md. */
#pragma once

#include "record/priority.h"
#include "sink/store/block/block.h"

/* The records of one peer, input, host and app. */
struct stream_summary {
    struct slice names[4]; /* in that order */
    struct slice usual_pid;
    uint32_t records;
    uint32_t packed_size;
    uint32_t number; /* as it is stored */
    uint32_t by_severity[SEVERITY_COUNT];
    struct block_bounds times;
};

/* Appends the page, and gives each stream its `number`. `times` are those of the whole block. */
void stream_page_write(struct stream_summary *streams, uint32_t count, struct block_bounds times,
                       struct buffer *page);
