/* Narrows a block to the rows that may pass a filter. Where a test rests on a shape or a stream
 * alone, the filter itself judges that, once for all their rows. */
#pragma once

#include "sink/store/block/needles.h"
#include "sink/store/block/row_reader.h"

/* A filter and a host, made ready for the block in hand. It lies in the reader's scratch. */
struct selector;

/* Gives NULL if no record of the block can pass. */
struct selector *selector_new(struct block_reader *reader, const struct query *query);

/* What a candidate needs in order to be tested, together with what the query's caller reads. */
struct wanted_parts selector_parts(const struct selector *selector);

/* If the page of streams alone settles it, gives for each stream a bit for each severity that
 * passes. Otherwise gives NULL. */
const uint8_t *selector_select_streams(struct selector *selector);

/* Sets of rows, as in needles.h. */
struct candidates {
    uint64_t *maybe; /* these may pass, or be undecided */
    uint64_t *sure;  /* those of them that are known to pass */
};

struct candidates selector_select(struct selector *selector, struct block_shape *shape);
