/* One sink's share of a batch: which records it takes, and perhaps their lines.
 *
 * Each sink has its own, so a filter or a format that is slow costs only that sink. */
#pragma once

#include "pipeline/generations.h"
#include "pipeline/record_batch.h"
#include "record/format/format.h"

/* Starts zeroed, and can be used again and again. */
struct routed_batch {
    const struct record_batch *batch;
    struct spool_range range; /* the part of the batch's range that was routed */

    /* The indexes of the records that the sink takes, or on which a filter cannot decide. */
    uint16_t chosen[RECORD_BATCH_MOST];
    bool is_undecided[RECORD_BATCH_MOST]; /* for each of those */
    size_t count;

    size_t line_count; /* how many of the first chosen records have their lines made */
    uint32_t line_ends[RECORD_BATCH_MOST];
    struct buffer lines; /* for the owner to free */
};

/* Chooses among the batch's records in `range`. With no finder, the sink takes them all. */
void routed_batch_route(struct routed_batch *routed, const struct record_batch *batch,
                        struct spool_range range, struct route_finder *routes,
                        struct filter_scratch *scratch);

/* Makes the chosen records' lines, as far as they are of an ordinary size. */
void routed_batch_format(struct routed_batch *routed, struct formatter *formatter);

static inline const struct record *routed_batch_record(const struct routed_batch *routed, size_t i)
{
    return &routed->batch->records[routed->chosen[i]];
}

/* The line of the i-th chosen record. Its data is NULL if the line has not been made. */
static inline struct slice routed_batch_line(const struct routed_batch *routed, size_t i)
{
    if (i >= routed->line_count)
        return (struct slice){0};
    uint32_t start = i ? routed->line_ends[i - 1] : 0;
    return (struct slice){routed->lines.data + start, routed->line_ends[i] - start};
}
