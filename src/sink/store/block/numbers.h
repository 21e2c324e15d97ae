/* A column of integers. Each is stored as its distance from the least, or from the one before, and
 * each byte of those distances has a strip of its own, which compresses far better than digits. */
#pragma once

#include "sink/store/block/pages.h"

/* Appends the column's description to `out`, and its strips to `pages`. There must be at least
 * one value. The call overwrites `values`. */
void numbers_write(int64_t *values, uint32_t count, struct page_writer *pages, struct buffer *out,
                   struct buffer *scratch);

struct numbers {
    struct strip_cursor strips;
    uint32_t count;
    uint8_t form;
    uint64_t base;
    const int64_t *values; /* once they are loaded */
    uint32_t *indexes;
};

/* Reads the description of a column of `count` values, and moves the cursor past its strips. */
void numbers_take(struct numbers *numbers, struct wire_reader *wire, struct strip_cursor *cursor,
                  uint32_t count);

/* Gives the values, in the reader's memory, or NULL after a failure. */
const int64_t *numbers_load(struct numbers *numbers, struct page_reader *pages);

/* The same for numbers that must all lie from 0 to before `limit`. Use one of the two for a column.
 */
uint32_t *numbers_load_indexes(struct numbers *numbers, struct page_reader *pages, uint32_t limit);

/* Whether the column could hold this value, going by its description. */
bool numbers_may_have(const struct numbers *numbers, uint64_t value);
