/* Counts different values: exactly up to `most_exact` of them, and then by a HyperLogLog sketch.
 * `most_exact` is a power of two, the same in all calls. A zeroed struct has seen no value. */
#pragma once

#include "base/slice.h"
#include "query/aggregate/key_counts.h"

struct distinct {
    struct key_counts hashes;
    uint8_t *registers; /* replace the hashes once the count is an estimate */
};

void distinct_add(struct distinct *distinct, struct slice value, size_t most_exact);
void distinct_merge(struct distinct *into, const struct distinct *from, size_t most_exact);
uint64_t distinct_count(const struct distinct *distinct, size_t most_exact);
void distinct_free(struct distinct *distinct);
void distinct_save(const struct distinct *distinct, size_t most_exact, struct buffer *out);
void distinct_load(struct distinct *distinct, size_t most_exact, struct wire_reader *reader);

/* The relative error that 19 of 20 estimates stay within. */
double distinct_error(size_t most_exact);

static inline size_t distinct_bytes(const struct distinct *distinct, size_t most_exact)
{
    return (distinct->registers ? most_exact : distinct->hashes.used) * KEY_COUNTS_BYTES;
}
