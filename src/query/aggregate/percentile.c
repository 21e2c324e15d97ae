#include "query/aggregate/percentile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

/* Rounding keeps 6 of the 52 bits of a double's fraction. The middle of what is rounded to one
 * value is then within 1/128 of all of it. */
#define ROUNDING_STEP (UINT64_C(1) << 46)

static uint64_t bits_of(double value)
{
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static double value_of(uint64_t bits)
{
    double value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void add_counts(struct percentile *percentile, const struct key_counts *counts)
{
    uint64_t kept = percentile->is_rounded ? -ROUNDING_STEP : UINT64_MAX;
    for (size_t i = 0; i < counts->capacity; i++) {
        if (counts->slots[i].count)
            key_counts_add(&percentile->values, counts->slots[i].key & kept,
                           counts->slots[i].count);
    }
}

static void start_rounding(struct percentile *percentile)
{
    struct key_counts exact = percentile->values;
    percentile->values = (struct key_counts){0};
    percentile->is_rounded = true;
    add_counts(percentile, &exact);
    key_counts_free(&exact);
}

static void widen(struct percentile *percentile, double least, double most, uint64_t count)
{
    if (!percentile->total || least < percentile->least)
        percentile->least = least;
    if (!percentile->total || most > percentile->most)
        percentile->most = most;
    percentile->total += count;
}

void percentile_add(struct percentile *percentile, double value, uint64_t count, size_t most_exact)
{
    widen(percentile, value, value, count);
    percentile->has_fractions |= value != trunc(value);
    uint64_t bits = bits_of(value);
    key_counts_add(&percentile->values, percentile->is_rounded ? bits & -ROUNDING_STEP : bits,
                   count);
    if (!percentile->is_rounded && percentile->values.used > most_exact)
        start_rounding(percentile);
}

void percentile_merge(struct percentile *into, const struct percentile *from, size_t most_exact)
{
    if (!from->total)
        return;
    widen(into, from->least, from->most, from->total);
    into->has_fractions |= from->has_fractions;
    if (from->is_rounded && !into->is_rounded)
        start_rounding(into);
    add_counts(into, &from->values);
    if (!into->is_rounded && into->values.used > most_exact)
        start_rounding(into);
}

static int compare_values(const void *left, const void *right)
{
    double a = value_of(((const struct key_count *)left)->key);
    double b = value_of(((const struct key_count *)right)->key);
    return (a > b) - (a < b);
}

/* The bits of the value with that rank, counted from 1. */
static uint64_t find_rank(const struct key_counts *values, uint64_t rank)
{
    struct key_count *sorted = memory_zeroed(values->used * sizeof *sorted);
    for (size_t i = 0, count = 0; i < values->capacity; i++) {
        if (values->slots[i].count)
            sorted[count++] = values->slots[i];
    }
    qsort(sorted, values->used, sizeof *sorted, compare_values);
    const struct key_count *at = sorted;
    for (; rank > at->count; at++)
        rank -= at->count;
    uint64_t bits = at->key;
    free(sorted);
    return bits;
}

double percentile_find(const struct percentile *percentile, uint32_t share)
{
    uint64_t total = percentile->total;
    uint64_t rank = total / PERCENTILE_ALL * share +
                    (total % PERCENTILE_ALL * share + PERCENTILE_ALL - 1) / PERCENTILE_ALL;
    if (rank <= 1 || rank == total)
        return rank <= 1 ? percentile->least : percentile->most;
    uint64_t bits = find_rank(&percentile->values, rank);
    if (!percentile->is_rounded || bits == 0)
        return value_of(bits);
    double middle = value_of(bits + ROUNDING_STEP / 2);
    middle = percentile->has_fractions ? middle : trunc(middle);
    return fmin(fmax(middle, percentile->least), percentile->most);
}

void percentile_save(const struct percentile *percentile, struct buffer *out)
{
    wire_put_u64(out, bits_of(percentile->least));
    wire_put_u64(out, bits_of(percentile->most));
    buffer_append_byte(out, (char)(percentile->is_rounded | percentile->has_fractions << 1));
    key_counts_save(&percentile->values, out);
}

void percentile_load(struct percentile *percentile, struct wire_reader *reader)
{
    percentile->least = value_of(wire_take_u64(reader));
    percentile->most = value_of(wire_take_u64(reader));
    uint8_t flags = wire_take_u8(reader);
    percentile->is_rounded = flags & 1;
    percentile->has_fractions = flags & 2;
    percentile->total = key_counts_load(&percentile->values, reader);
}
