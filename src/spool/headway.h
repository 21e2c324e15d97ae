/* Keeps a flood of appends just ahead of the readers.
 *
 * Reading a socket costs less than parsing and writing, so with too few cores the inputs would race
 * ahead. Their records would leave the processor's cache, take fresh memory and reach the disk, and
 * all that would slow the sinks further. So an input pauses while a reader is a little way behind.
 * The pauses come to at most a second for each 256 MiB, so a slow reader is soon left behind. */
#pragma once

#include <sys/queue.h>

#include "spool/spool.h"

/* How far a reader has come. Its owner sets the position, with no lock. */
struct headway {
    _Atomic uint64_t position;

    /* The rest is private, and starts zeroed. */
    LIST_ENTRY(headway) link;
    uint64_t seen_position;
    int64_t seen_moving_at;
};

void headway_add(struct spool *spool, struct headway *headway);
void headway_remove(struct spool *spool, struct headway *headway);

/* Call it after appending a batch whose senders can wait. It may sleep for up to 4 ms. */
void headway_await(struct spool *spool, const struct batch_builder *batch);
