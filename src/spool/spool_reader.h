/* Reads the spool's batches in order. A reader keeps nothing from being freed: a cursor at or
 * before it does that. It belongs to one thread. */
#pragma once

#include "spool/spool.h"

struct spool_reader;

struct spool_reader *spool_reader_new(struct spool *spool, uint64_t position);
void spool_reader_free(struct spool_reader *reader);

enum spool_read {
    SPOOL_READ_BATCH,
    SPOOL_READ_SEGMENT_END, /* confirming now would let a segment go */
    SPOOL_READ_CAUGHT_UP,
    SPOOL_READ_FINISHED, /* caught up, and nothing more will come */
    SPOOL_READ_FAILED
};

/* A batch is valid until the next call. The first one may begin before the reader's position. */
enum spool_read spool_reader_next(struct spool_reader *reader, struct batch *batch,
                                  struct error *error);

/* Everything before this has been handed out. */
uint64_t spool_reader_position(const struct spool_reader *reader);

/* When the first record from `position` on was received, or 0 if there is none. */
int64_t spool_time_at(struct spool *spool, uint64_t position);

/* After SPOOL_READ_CAUGHT_UP: sleeps until there may be more, or until the steady `deadline`. */
void spool_reader_wait(struct spool_reader *reader, int64_t deadline);
