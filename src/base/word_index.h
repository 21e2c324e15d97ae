/* Narrows the search of a fixed table of up to 64 words, so that most other words need no
 * comparison. It goes by a word's length and its two ends, in either case. Starts zeroed. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

enum { WORD_INDEX_MOST = 64, WORD_INDEX_SLOTS = 512 };

struct word_index {
    uint64_t rows[WORD_INDEX_SLOTS];
};

static inline size_t word_index_slot(struct slice word)
{
    const unsigned char *bytes = (const unsigned char *)word.data;
    return (word.length * 67 + (bytes[0] & 31U) * (size_t)19 + (bytes[word.length - 1] & 31U)) %
           WORD_INDEX_SLOTS;
}

static inline void word_index_add(struct word_index *index, struct slice word, size_t row)
{
    index->rows[word_index_slot(word)] |= UINT64_C(1) << row;
}

/* A bit for each row that may hold the word. */
static inline uint64_t word_index_rows(const struct word_index *index, struct slice word)
{
    return word.length ? index->rows[word_index_slot(word)] : 0;
}
