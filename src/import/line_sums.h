/* The checksums by which a bookmark knows a text file again: see docs/store-format.md.
 *
 * A short secret could be guessed from a checksum of it. So once a mask has hidden anything, a
 * bookmark has the checksum of the masked text. That is of no use under other masks, and the file
 * is then known by the lengths of its lines, which no mask changes. */
#pragma once

#include "import/bookmarks.h"
#include "import/import_options.h"

/* The checksums of a file up to the end of some line. A zeroed struct stands for the file's
 * start. */
struct line_sums {
    uint64_t place;

    /* The rest is private. */
    uint32_t plain;
    uint32_t lengths;
    size_t last_length;
    uint64_t length_changes;
    uint32_t masked;
    uint32_t hidden;
};

void line_sums_add_line(struct line_sums *sums, struct slice line);

/* Masks a record where it lies. Give it each record of the lines, if there are masks at all. */
void line_sums_mask_record(struct line_sums *sums, const struct import_options *options,
                           struct masker *masker, struct frame record);

/* Fills in the place and the checksums. */
struct bookmark line_sums_bookmark(const struct line_sums *sums);

/* Whether the text that was summed is what the bookmark was made after. */
bool line_sums_fit(const struct line_sums *sums, struct bookmark mark);
