#include "sink/store/block/value_set.h"

#include "base/memory.h"
#include "base/random.h"

void value_set_free(struct value_set *set)
{
    free(set->values);
    free(set->slots);
    *set = (struct value_set){0};
}

static void make_empty_slots(struct value_set *set, uint32_t count)
{
    if (count > set->most_slots) {
        set->slots = memory_resize(set->slots, count, sizeof *set->slots);
        set->values = memory_resize(set->values, count / 2, sizeof *set->values);
        set->most_slots = count;
    }
    memset(set->slots, 0, count * sizeof *set->slots);
    set->mask = count - 1;
}

void value_set_reset(struct value_set *set, uint32_t expected)
{
    if (!set->slots)
        random_fill(set->seeds, sizeof set->seeds);
    uint32_t count = 16;
    while (count / 2 <= expected)
        count *= 2;
    make_empty_slots(set, count);
    set->count = 0;
}

void value_set_grow(struct value_set *set)
{
    make_empty_slots(set, (set->mask + 1) * 2);
    for (uint32_t i = 0; i < set->count; i++) {
        uint32_t at = set->values[i].hash & set->mask;
        while (set->slots[at])
            at = (at + 1) & set->mask;
        set->slots[at] = i + 1;
    }
}
