/* Reads the spool's batches in order. A reader keeps nothing from being freed: a cursor at or
 * before it does that. It belongs to one thread. */
#pragma once

#include "spool/spool.h"

struct spool_reader;

struct spool_reader *spool_reader_new(struct spool *spool, uint64_t position);

/* Makes a reader that also sees delivered segments, for a weak cursor. */
struct spool_reader *spool_reader_new_weak(struct spool *spool, uint64_t position);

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

/* Gives the next batch if it is at hand and follows the last one with no gap. Otherwise the
 * reader may have moved, and the caller must put it back with spool_reader_go_to. */
bool spool_reader_next_adjoining(struct spool_reader *reader, struct batch *batch);

/* A place from which any reader can go on without a search. It keeps nothing from being freed. */
struct spool_place {
    uint64_t position;

    /* The rest is private. */
    uint64_t segment;
    unsigned rewrites;
    uint64_t offset;
};

/* Whether both places are in the same segment, with no rewrite of its file between them. */
static inline bool spool_places_are_near(const struct spool_place *a, const struct spool_place *b)
{
    return a->segment == b->segment && a->rewrites == b->rewrites;
}

/* The position must be in the last batch, or at its end. */
struct spool_place spool_reader_place(const struct spool_reader *reader, uint64_t position);

/* Whether the place's segment is still as it was. */
bool spool_holds_place(struct spool *spool, const struct spool_place *place);

/* Whether the reader is in the place's segment. */
bool spool_reader_is_near(const struct spool_reader *reader, const struct spool_place *place);

/* Closes the reader's file, which can take a while. Returns whether it was in a segment. */
bool spool_reader_leave_segment(struct spool_reader *reader);

/* This does no disk work if the reader is near the place or has left its segment. */
void spool_reader_go_to(struct spool_reader *reader, const struct spool_place *place);

/* The reader keeps its place, and its batch stays valid. */
void spool_reader_close_file(struct spool_reader *reader);

/* Frees the memory of the last batch, which it would otherwise use again. */
void spool_reader_drop_batch(struct spool_reader *reader);

/* When the first record from `position` on was received, or 0 if there is none. */
int64_t spool_time_at(struct spool *spool, uint64_t position);

/* Sleeps until there may be more, or until the steady `deadline`. Call it once caught up. */
void spool_reader_wait(struct spool_reader *reader, int64_t deadline);
