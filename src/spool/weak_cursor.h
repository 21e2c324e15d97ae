/* A place in the spool that pins nothing, for those who only watch. Besides what the sinks still
 * hold, it reads a bounded amount of delivered records, which are kept while there is room to
 * spare. Whatever has gone before it gets there is a gap in the positions.
 *
 * It belongs to one thread at a time, and must be freed before the spool is closed. */
#pragma once

#include "spool/spool_reader.h"

struct weak_cursor;

struct weak_cursor *weak_cursor_new(struct spool *spool, uint64_t position);

/* Accepts NULL. */
void weak_cursor_free(struct weak_cursor *cursor);

/* As spool_reader_next, but never gives SPOOL_READ_SEGMENT_END. No file stays open between calls,
 * so a caller that then blocks keeps no disk space in use. */
enum spool_read weak_cursor_next(struct weak_cursor *cursor, struct batch *batch,
                                 struct error *error);

/* Everything before this has been handed out, or is gone. */
uint64_t weak_cursor_position(const struct weak_cursor *cursor);

/* Moves the cursor forward. */
void weak_cursor_skip_to(struct weak_cursor *cursor, uint64_t position);

/* Sleeps until there is more, the spool is finished, or the steady `deadline` has come. */
void weak_cursor_wait(struct weak_cursor *cursor, int64_t deadline);

/* Ends the wait under way, and every later one. Any thread may call. */
void weak_cursor_interrupt(struct weak_cursor *cursor);

/* The oldest position from which no record is missing, going back about `size` bytes at most. */
uint64_t spool_recent_start(struct spool *spool, uint64_t size);

/* The position of the first record since the spool was opened. */
uint64_t spool_start(const struct spool *spool);

/* How many records were given a position in `range`. Positions jump at each start, and only the
 * latest jump is known: across an earlier one this returns false, and counts those since. */
bool spool_count_records(struct spool *spool, struct spool_range range, uint64_t *count);
