/* The files of delivered segments, kept for a second in case new segments follow. To write over a
 * file costs the kernel a third as much as to fill and free a new one.
 *
 * The old bytes never pass for records, since a batch is sound only in the segment that it was
 * written for. That holds under either name, so no rename here is synced. */
#pragma once

#include "spool/spool_internal.h"

#define SPARE_SUFFIX ".spare"

/* Release it with free, once it is empty. */
struct spares *spares_new(void);

/* When the oldest is to go, on the steady clock, or NEVER. */
int64_t spares_due(const struct spool *spool);

/* Removes the oldest, and tells whether there was one. Unlocks meanwhile. */
bool spares_drop_oldest(struct spool *spool);

/* The same, but only if it is due or room is short. */
bool spares_trim(struct spool *spool);

/* Call the rest without the monitor. */

/* Takes the file of a segment that has left the list, unless it is not worth keeping. */
bool spares_keep(struct spool *spool, const struct segment *segment);

/* Renames the oldest spare to `path`, and gives a descriptor for it. Gives -1 if none is ready. */
int spares_take(struct spool *spool, const char *path);
