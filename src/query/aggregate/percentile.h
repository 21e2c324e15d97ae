/* Finds percentiles: exactly for up to `most_exact` different values, and then within 0.8%, by
 * keeping only the leading bits of each. A zeroed struct has seen no value. */
#pragma once

#include <stdbool.h>

#include "query/aggregate/key_counts.h"

/* The 100th percentile. */
enum { PERCENTILE_ALL = 100 * 1000 };

struct percentile {
    struct key_counts values;
    uint64_t total;
    double least;
    double most;
    bool is_rounded;
    bool has_fractions;
};

void percentile_add(struct percentile *percentile, double value, uint64_t count, size_t most_exact);
void percentile_merge(struct percentile *into, const struct percentile *from, size_t most_exact);
void percentile_save(const struct percentile *percentile, struct buffer *out);
void percentile_load(struct percentile *percentile, struct wire_reader *reader);

/* The least value that `share` of the values, out of PERCENTILE_ALL, do not exceed. At least one
 * value must have been added. The result is a whole number if all the values are. */
double percentile_find(const struct percentile *percentile, uint32_t share);

static inline size_t percentile_bytes(const struct percentile *percentile, size_t most_exact)
{
    size_t used = percentile->values.used;
    return (percentile->is_rounded && used < most_exact ? most_exact : used) * KEY_COUNTS_BYTES;
}
