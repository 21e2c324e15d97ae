/* The records that a full spool has given up for one sink. They count as skipped at once. But the
 * sink may have read some, or have their file open, and those that it then delivers were not lost
 * after all. */
#pragma once

#include "spool/spool.h"

/* Starts zeroed. */
struct given_up {
    struct buffer ranges; /* a struct spool_range for each run of them that is not yet passed */
    _Atomic uint64_t end; /* of the newest; it may be read with no lock */
};

/* Counts the range as skipped. */
void given_up_add(struct given_up *given_up, struct spool_range range);

/* Takes the records in `confirmed` out of the skipped count again, and forgets every range
 * before the end of `confirmed`. */
void given_up_confirm(struct given_up *given_up, struct spool_range confirmed);
