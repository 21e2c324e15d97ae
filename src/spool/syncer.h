/* The thread that takes what has been appended to stable storage. */
#pragma once

#include "spool/spool_internal.h"

/* Call these four with no lock. A temporary spool has a syncer that is never started. */
struct syncer *syncer_new(void);
bool syncer_start(struct spool *spool, struct error *error);
/* Syncs what is left, and ends the thread if it runs. */
void syncer_stop(struct spool *spool);
void syncer_free(struct syncer *syncer);

/* Has the syncer look at the segments within half a second. */
void syncer_schedule(struct spool *spool);

/* Has the syncer sync all segments at once, and save the bookmarks if a sealed one needs that. */
void syncer_hurry(struct spool *spool);

/* Notes a batch with bookmarks as it is published, and keeps its records from the sinks until it is
 * synced. */
void syncer_note_bookmarks(struct spool *spool, struct segment *segment, uint64_t serial,
                           struct spool_range records);

/* The serial up to which batches with bookmarks have been synced. It needs no lock. */
uint64_t syncer_synced_serial(const struct spool *spool);

/* Has the segment's new bytes synced within half a second. */
void syncer_note_append(struct spool *spool, struct segment *segment);
