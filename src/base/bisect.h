/* Binary search for a place, where bsearch finds only an equal. */
#pragma once

#include "base/slice.h"

/* How many of the `count` sorted items of this `size` come before the key. */
ALWAYS_INLINE size_t bisect(const void *items, size_t count, size_t size, const void *key,
                            bool (*is_before)(const void *item, const void *key))
{
    size_t low = 0;
    for (size_t high = count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (is_before((const char *)items + middle * size, key))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}
