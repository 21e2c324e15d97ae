/* Makes a long outage cheap. A segment that only stuck or lagging sinks still hold is written again
 * with just the records that they will take, compressed, and is joined to the one before it.
 * Positions do not change: those of the dropped records become gaps. */
#pragma once

#include "spool/cursor.h"

/* Says which records are still wanted. */
struct thinning_judge {
    /* The next records are wanted only by these. */
    void (*begin)(void *context, struct cursor *const *holders, size_t count);
    /* Whether the next frame of `batch` is. It may read ahead in a copy of the batch. */
    bool (*keeps)(void *context, const struct batch *batch);
    void *context;
};

/* Does that work on the calling thread as it comes, until spool_finish. */
void thinning_run(struct spool *spool, const struct thinning_judge *judge);
