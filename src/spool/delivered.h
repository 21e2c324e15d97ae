/* Segments that no sink needs any more, kept for weak cursors. Their files have been removed or
 * become spares, and are reached only through open descriptors. So they are never synced, a
 * restart does not find them, and they do not count in the bytes used, which decide when the
 * spool warns, thins and refuses. */
#pragma once

#include "spool/spool_internal.h"

/* Release it with free, once it is empty. */
struct delivered *delivered_new(void);

/* The kept segments, in the order of their positions. */
const struct segment_list *delivered_segments(const struct spool *spool);

/* Whether the segment that starts at `first` is among them. */
bool delivered_holds(const struct spool *spool, uint64_t first);

/* Takes the descriptor of a segment that is about to be freed, if it has one and there is room. */
void delivered_keep(struct spool *spool, struct segment *segment);

/* Drops the oldest, and tells whether there was one. Unlocks meanwhile. */
bool delivered_drop_oldest(struct spool *spool);

/* The same, but only if it is not wanted or takes too much room. */
bool delivered_trim(struct spool *spool);

/* The place of a weak cursor. Segments from there on are kept while there is room to spare. */
struct delivered_watch {
    LIST_ENTRY(delivered_watch) link;
    uint64_t position;
};

void delivered_add_watch(struct spool *spool, struct delivered_watch *watch);
void delivered_move_watch(struct spool *spool, struct delivered_watch *watch, uint64_t position);
void delivered_remove_watch(struct spool *spool, struct delivered_watch *watch);
