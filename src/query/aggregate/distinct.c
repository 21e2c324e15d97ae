#include "query/aggregate/distinct.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"

enum { MOST_REGISTERS = 1 << 16, LONGEST_RUN = 48 };

/* The sketch has as many registers as fit in the memory of the exact count. */
static size_t register_count(size_t most_exact)
{
    return MIN(32 * most_exact, (size_t)MOST_REGISTERS);
}

/* The hash's low bits choose a register, which keeps the longest run of zeros in the high ones. */
static void observe(uint8_t *registers, uint64_t hash, size_t most_exact)
{
    uint8_t *longest = &registers[hash & (register_count(most_exact) - 1)];
    uint8_t run = (uint8_t)(__builtin_clzll(hash | (MOST_REGISTERS - 1)) + 1);
    *longest = MAX(*longest, run);
}

static void start_estimating(struct distinct *distinct, size_t most_exact)
{
    distinct->registers = memory_zeroed(register_count(most_exact));
    for (size_t i = 0; i < distinct->hashes.capacity; i++) {
        if (distinct->hashes.slots[i].count)
            observe(distinct->registers, distinct->hashes.slots[i].key, most_exact);
    }
    key_counts_free(&distinct->hashes);
}

static void add_hash(struct distinct *distinct, uint64_t hash, size_t most_exact)
{
    if (distinct->registers) {
        observe(distinct->registers, hash, most_exact);
        return;
    }
    key_counts_add(&distinct->hashes, hash, 1);
    if (distinct->hashes.used > most_exact)
        start_estimating(distinct, most_exact);
}

/* The seed is fixed, so that an estimate is the same on every run. */
void distinct_add(struct distinct *distinct, struct slice value, size_t most_exact)
{
    add_hash(distinct, hash_mix(0, hash_slice(0, value)), most_exact);
}

void distinct_merge(struct distinct *into, const struct distinct *from, size_t most_exact)
{
    if (from->registers && !into->registers)
        start_estimating(into, most_exact);
    for (size_t i = 0; from->registers && i < register_count(most_exact); i++)
        into->registers[i] = MAX(into->registers[i], from->registers[i]);
    for (size_t i = 0; i < from->hashes.capacity; i++) {
        if (from->hashes.slots[i].count)
            add_hash(into, from->hashes.slots[i].key, most_exact);
    }
}

/* What the empty registers stand for in Ertl's estimator, which unlike the original one needs no
 * table of corrections for small counts. `share` is below 1. */
static double weight_of_empty(double share)
{
    double sum = share;
    for (int doublings = 0; doublings < 64; doublings++) {
        share *= share;
        sum += ldexp(share, doublings);
    }
    return sum;
}

uint64_t distinct_count(const struct distinct *distinct, size_t most_exact)
{
    if (!distinct->registers)
        return distinct->hashes.used;
    size_t runs[LONGEST_RUN + 2] = {0};
    for (size_t i = 0; i < register_count(most_exact); i++)
        runs[distinct->registers[i]]++;
    double registers = (double)register_count(most_exact);
    double weight = registers * weight_of_empty((double)runs[0] / registers);
    for (int run = 1; run <= LONGEST_RUN + 1; run++)
        weight += ldexp((double)runs[run], -run);
    uint64_t estimate = (uint64_t)(registers * registers / (2 * M_LN2 * weight) + 0.5);
    return MAX(estimate, most_exact + 1);
}

double distinct_error(size_t most_exact)
{
    return 2.04 / sqrt((double)register_count(most_exact));
}

void distinct_free(struct distinct *distinct)
{
    key_counts_free(&distinct->hashes);
    free(distinct->registers);
}

void distinct_save(const struct distinct *distinct, size_t most_exact, struct buffer *out)
{
    key_counts_save(&distinct->hashes, out);
    wire_put_short_string(out,
                          (struct slice){(const char *)distinct->registers,
                                         distinct->registers ? register_count(most_exact) : 0});
}

void distinct_load(struct distinct *distinct, size_t most_exact, struct wire_reader *reader)
{
    key_counts_load(&distinct->hashes, reader);
    struct slice registers = wire_take_short_string(reader);
    if (registers.length != register_count(most_exact)) {
        reader->failed |= registers.length > 0;
        return;
    }
    start_estimating(distinct, most_exact);
    uint8_t longest = 0;
    for (size_t i = 0; i < registers.length; i++) {
        distinct->registers[i] = (uint8_t)registers.data[i];
        longest = MAX(longest, distinct->registers[i]);
    }
    reader->failed |= !longest || longest > LONGEST_RUN + 1;
}
