/* Finds the rows of a shape that may hold some words, or some runs of letters and digits, while
 * reading as few of its columns as it can. Sets of rows have bit N % 64 of word N / 64 for row N.
 */
#pragma once

#include "sink/store/block/block_reader.h"

/* Needles beyond this number are not looked up. The query's filter still tests them. */
enum { MOST_NEEDLES = 64 };

struct needle {
    struct slice text; /* padded */
    uint64_t alphabet;
    bool is_word; /* folded; else it is ASCII, and may be a part of a word */
    bool ignores_case;
    bool may_be_in_template; /* or in a constant column, as plain ASCII */
    bool may_be_in_column;   /* or in a template that is not plain ASCII */
};

struct needles {
    struct needle *list;
    uint32_t count;
    /* Bit N of `runs` is set if word N ends a run of short numbers. Bit N of `absent_runs` is
     * set if, in addition, no value has that run. */
    uint64_t runs;
    uint64_t absent_runs;
    bool is_cut;    /* there were too many */
    bool is_absent; /* the block's filter of words rules one of them out */
};

/* Takes what words_fold gave. The result lies in the reader's scratch. */
struct needles needles_of_phrase(struct block_reader *reader, struct slice phrase);

/* Takes runs of letters and digits, separated as words_fold separates words. */
struct needles needles_of_fragments(struct block_reader *reader, struct slice fragments,
                                    bool ignores_case);

/* Takes out of `rows` those that lack the phrase in their message and in each field. Returns true
 * if all the shape's rows have it. */
bool needles_find_phrase(struct block_reader *reader, struct block_shape *shape,
                         const struct needles *phrase, uint64_t *rows);

/* Takes out of `rows` those whose message lacks one of the fragments. */
void needles_find_fragments(struct block_reader *reader, struct block_shape *shape,
                            const struct needles *fragments, uint64_t *rows);

static inline size_t row_set_words(const struct block_shape *shape)
{
    return (shape->records + 63) / 64;
}

static inline bool row_set_is_empty(const uint64_t *rows, size_t words)
{
    uint64_t any = 0;
    for (size_t i = 0; i < words; i++)
        any |= rows[i];
    return !any;
}

static inline bool row_set_has(const uint64_t *rows, uint32_t row)
{
    return rows[row / 64] >> row % 64 & 1;
}
