/* Makes sure that no position is used twice, and knows where positions have jumped. It owns the
 * spool's identity file, which holds the id and the end of the reserved positions. */
#pragma once

#include "spool/spool_internal.h"

/* Call these four with no lock, while the spool opens or closes. */
struct positions *positions_new(void);
void positions_free(struct positions *positions);

/* Sets the spool's id if the identity file is sound. */
enum marker_state positions_load(struct spool *spool, struct error *error);

/* Sets the spool's end to a position that was never used, and reserves from there. The files of the
 * last run ended at `earlier_end`, and no cursor has an offer limit above `offer_limit`. */
bool positions_start(struct spool *spool, uint64_t earlier_end, uint64_t offer_limit,
                     struct error *error);

/* Makes sure that the next `count` positions are reserved on stable storage. Call it with the
 * writer's lock alone. */
bool positions_reserve(struct spool *spool, uint64_t count, struct error *error);

/* The end of the positions that are reserved on stable storage. It needs no lock. */
uint64_t positions_reserved_end(const struct spool *spool);

/* Notes positions that no record will get. */
void positions_note_skip(struct spool *spool, struct spool_range skip);

/* Like spool_count_records, for a caller that holds the monitor. */
bool positions_count_records(const struct spool *spool, struct spool_range range, uint64_t *count);
