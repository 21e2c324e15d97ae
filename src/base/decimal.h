#pragma once

#include <stdint.h>

#include "base/slice.h"

static inline bool decimal_is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* How many digits `text` starts with. */
static inline size_t decimal_span(struct slice text)
{
    size_t count = 0;
    while (count < text.length && decimal_is_digit(text.data[count]))
        count++;
    return count;
}

/* Succeeds if `text` is digits alone, and their value is at most `most`. */
static inline bool decimal_parse(struct slice text, uint64_t most, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < text.length; i++) {
        if (!decimal_is_digit(text.data[i]) || __builtin_mul_overflow(sum, 10U, &sum) ||
            __builtin_add_overflow(sum, (unsigned)(text.data[i] - '0'), &sum))
            return false;
    }
    *value = sum;
    return text.length > 0 && sum <= most;
}
