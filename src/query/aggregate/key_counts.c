#include "query/aggregate/key_counts.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"

/* The slots' address is the seed. A sender cannot know it, and since it differs between tables,
 * keys that are copied in one table's order do not crowd together in another. */
static struct key_count *slot_of(const struct key_counts *counts, uint64_t key)
{
    size_t mask = counts->capacity - 1;
    size_t at = hash_mix((uintptr_t)counts->slots, key) & mask;
    while (counts->slots[at].count && counts->slots[at].key != key)
        at = (at + 1) & mask;
    return &counts->slots[at];
}

static void grow(struct key_counts *counts)
{
    struct key_counts old = *counts;
    counts->capacity = old.capacity ? 2 * old.capacity : 2;
    counts->slots = memory_zeroed(counts->capacity * sizeof *counts->slots);
    for (size_t i = 0; i < old.capacity; i++) {
        if (old.slots[i].count)
            *slot_of(counts, old.slots[i].key) = old.slots[i];
    }
    free(old.slots);
}

void key_counts_add(struct key_counts *counts, uint64_t key, uint64_t count)
{
    struct key_count *slot = counts->capacity ? slot_of(counts, key) : NULL;
    if (slot && slot->count) {
        slot->count += count;
        return;
    }
    if (2 * ++counts->used > counts->capacity)
        grow(counts);
    *slot_of(counts, key) = (struct key_count){key, count};
}

uint64_t key_counts_get(const struct key_counts *counts, uint64_t key)
{
    return counts->capacity ? slot_of(counts, key)->count : 0;
}

void key_counts_free(struct key_counts *counts)
{
    free(counts->slots);
    *counts = (struct key_counts){0};
}

void key_counts_save(const struct key_counts *counts, struct buffer *out)
{
    wire_put_varint(out, counts->used);
    for (size_t i = 0; i < counts->capacity; i++) {
        if (counts->slots[i].count) {
            wire_put_u64(out, counts->slots[i].key);
            wire_put_varint(out, counts->slots[i].count);
        }
    }
}

uint64_t key_counts_load(struct key_counts *counts, struct wire_reader *reader)
{
    uint64_t sum = 0;
    for (uint64_t left = wire_take_varint(reader); left && !reader->failed; left--) {
        uint64_t key = wire_take_u64(reader);
        uint64_t count = wire_take_varint(reader);
        reader->failed |= !count || (sum | count) >> 52;
        if (!reader->failed) {
            key_counts_add(counts, key, count);
            sum += count;
        }
    }
    return sum;
}
