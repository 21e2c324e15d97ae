/* Numbers distinct padded texts in the order in which they are first seen. It borrows them. A
 * zeroed struct is ready for value_set_reset. */
#pragma once

#include "sink/store/block/padded.h"

struct set_value {
    const char *data; /* may be pointed at a copy */
    uint32_t length;
    uint32_t hash;
    struct padded_head head; /* so that a short text is compared with no look at `data` */
};

struct value_set {
    struct set_value *values;
    uint32_t count;

    /* The rest is private. */
    uint32_t *slots; /* each holds a value's number plus 1, or 0 if empty */
    uint32_t mask;
    uint32_t most_slots;
    uint64_t seeds[2]; /* random, since the texts are a sender's choice */
};

void value_set_free(struct value_set *set);

/* Empties it, and makes room for so many values. It grows if there are more. */
void value_set_reset(struct value_set *set, uint32_t expected);

/* Only for value_set_add. */
void value_set_grow(struct value_set *set);

ALWAYS_INLINE struct slice value_set_get(const struct value_set *set, uint32_t number)
{
    return (struct slice){set->values[number].data, set->values[number].length};
}

/* The first step of adding a text. A caller with many texts prepares several at a time, so that
 * the processor fetches their memory side by side. */
ALWAYS_INLINE struct set_value value_set_prepare(const struct value_set *set, struct slice text)
{
    /* Unlike padded_hash, no product waits for another. */
    struct padded_head head = padded_head(text);
    uint64_t key = set->seeds[0] + text.length;
    uint64_t sum = padded_mix(head.low ^ key, head.high ^ set->seeds[1]);
    for (size_t end = text.length; end > PADDING; end -= PADDING)
        sum += padded_mix(wire_load_u64(text.data + end - 16) ^ (key += set->seeds[0]),
                          wire_load_u64(text.data + end - 8) ^ set->seeds[1]);
    uint32_t hash = (uint32_t)(sum * UINT64_C(0x9e3779b97f4a7c15) >> 32);
    __builtin_prefetch(&set->slots[hash & set->mask]);
    return (struct set_value){text.data, (uint32_t)text.length, hash, head};
}

/* Gives the text's number. That is the earlier `count` if the text is new. */
ALWAYS_INLINE uint32_t value_set_add(struct value_set *set, const struct set_value *text)
{
    uint32_t at = text->hash & set->mask;
    for (uint32_t slot; (slot = set->slots[at]); at = (at + 1) & set->mask) {
        const struct set_value *value = &set->values[slot - 1];
        if (((value->hash ^ text->hash) | (value->length ^ text->length) |
             (value->head.low ^ text->head.low) | (value->head.high ^ text->head.high)) == 0 &&
            (text->length <= PADDING || memcmp(value->data, text->data, text->length) == 0))
            return slot - 1;
    }
    set->values[set->count] = *text;
    set->slots[at] = ++set->count;
    if (set->count > set->mask / 2)
        value_set_grow(set);
    return set->count - 1;
}
