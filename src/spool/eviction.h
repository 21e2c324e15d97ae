/* What a full spool gives up although a sink still needs it: the oldest records of sinks with
 * when-full = skip, and the datagrams in the reserve that only stuck or slow sinks lack. */
#pragma once

#include "spool/spool_internal.h"

/* The segment to give up now, or NULL. */
struct segment *eviction_choose(const struct spool *spool);

/* Counts and reports what each sink loses with a segment that has left the list. Unlocks
 * meanwhile. */
void eviction_count_losses(struct spool *spool, const struct segment *segment);

/* Calls cursor_shed for each cursor, and reports the losses. Unlocks meanwhile. */
void eviction_shed(struct spool *spool, const struct segment *last);
