#include "pipeline/routed_batch.h"

#include "base/memory.h"

/* Past these, lines are left to the sink, which makes one at a time. */
#define MOST_LINE_BYTES (384 * KIB)
#define LONGEST_RECORD (32 * KIB)

enum { CACHE_LINE = 64, MOST_PREFETCHED = 8 * CACHE_LINE };

/* GCC takes a function that only prefetches for one that does nothing, and drops its calls. */
ALWAYS_INLINE void prefetch_bytes(const void *bytes, size_t size)
{
    for (size_t at = 0; at < size + CACHE_LINE && at < MOST_PREFETCHED; at += CACHE_LINE)
        __builtin_prefetch((const char *)bytes + at);
}

/* The processor does not foresee which of a shared batch's records a filter picks. */
ALWAYS_INLINE void prefetch_chosen(const struct routed_batch *routed)
{
    for (size_t i = 0; i < routed->count; i++)
        prefetch_bytes(routed_batch_record(routed, i), sizeof(struct record));
    for (size_t i = 0; i < routed->count; i++) {
        const struct record *record = routed_batch_record(routed, i);
        prefetch_bytes(record->raw.data, record->raw.length);
        if (record->field_count)
            prefetch_bytes(record->fields, record->field_count * sizeof *record->fields);
    }
}

/* Routes the records from index `first` up to `end`, which are all of one generation. */
static void route_stretch(struct routed_batch *routed, size_t first, size_t end,
                          const struct route_finder *routes, struct filter_scratch *scratch)
{
    if (routes && !routes->route && !routes->takes_all)
        return;
    size_t count = routed->count;
    for (; first < end; first = record_index_next(first)) {
        struct record_set set = record_index_set(routed->batch->indexes, first, end);
        struct route_verdicts verdicts = {.taken = set.members};
        if (routes && !routes->takes_all)
            verdicts = routing_judge(routes->routing, routes->route, set, scratch);
        size_t base = (size_t)(set.records - routed->batch->records);
        for (uint64_t chosen = verdicts.taken | verdicts.undecided; chosen; chosen &= chosen - 1) {
            unsigned bit = (unsigned)__builtin_ctzll(chosen);
            routed->chosen[count] = (uint16_t)(base + bit);
            routed->is_undecided[count++] = verdicts.undecided >> bit & 1;
        }
    }
    routed->count = count;
}

void routed_batch_route(struct routed_batch *routed, const struct record_batch *batch,
                        struct spool_range range, struct route_finder *routes,
                        struct filter_scratch *scratch)
{
    routed->batch = batch;
    routed->range = range;
    routed->count = routed->line_count = 0;
    size_t first = record_batch_find(batch, range.first);
    size_t last = record_batch_find(batch, range.end);
    for (size_t end = last; first < last; first = end) {
        if (routes) {
            route_finder_seek(routes, batch->records[first].position);
            end = routes->end < range.end ? record_batch_find(batch, routes->end) : last;
        }
        route_stretch(routed, first, end, routes, scratch);
    }
    if (routed->count < batch->count / 2)
        prefetch_chosen(routed);
}

void routed_batch_format(struct routed_batch *routed, struct formatter *formatter)
{
    buffer_clear(&routed->lines);
    buffer_reserve(&routed->lines, 0); /* so that an empty line has data too */
    size_t i = 0;
    for (; i < routed->count && routed->lines.length < MOST_LINE_BYTES; i++) {
        const struct record *record = routed_batch_record(routed, i);
        if (record->raw.length > LONGEST_RECORD)
            break;
        formatter_append(formatter, record, &routed->lines);
        routed->line_ends[i] = (uint32_t)routed->lines.length;
    }
    routed->line_count = i;
}
