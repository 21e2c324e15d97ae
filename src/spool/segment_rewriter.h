/* Does the disk work of thinning, which makes a long outage cheap. A segment that only stuck or
 * lagging sinks still hold is written again with just the records that they will take, compressed,
 * and is joined to the one before it. Positions do not change: those of the dropped records become
 * gaps.
 *
 * A sink with when-full = skip may share its oldest segments with one that waits, so that they
 * cannot be evicted. A nearly full spool then *sheds* the first sink's share: that sink gives the
 * segments up, and they are thinned again for the other alone. */
#pragma once

#include "spool/cursor.h"

/* Says which records are still wanted. */
struct rewrite_filter {
    /* Names the cursors that still hold the next records. */
    void (*begin)(void *context, struct cursor *const *holders, size_t count);
    /* Whether one of them wants the next frame. It may read ahead in a copy of the batch. */
    bool (*keeps)(void *context, const struct batch *batch);
    void *context;
};

/* Rewrites segments on the calling thread as they become due, until spool_finish. */
void segment_rewriter_run(struct spool *spool, const struct rewrite_filter *filter);
