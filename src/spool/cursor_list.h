/* What the rest of the spool may ask of its cursors. cursor.c implements it. */
#pragma once

#include "spool/cursor.h"
#include "spool/spool_internal.h"

/* Call these five with no lock. */
struct cursor_list *cursor_list_new(void);
void cursor_list_free(struct cursor_list *list);
bool cursor_list_load(struct spool *spool, struct error *error);
/* Ends the recovery, once the segments and the spool's start are known. */
void cursor_list_start(struct spool *spool);
/* Saves those that have changed, and warns of a failure. */
void cursor_list_save(struct spool *spool);

/* Like cursor_next, for a caller that holds the monitor. */
struct cursor *cursor_list_next(const struct spool *spool, const struct cursor *cursor);

#define FOR_EACH_CURSOR(cursor_, spool)                                                            \
    for (struct cursor * (cursor_) = cursor_list_next(spool, NULL); (cursor_);                     \
         (cursor_) = cursor_list_next(spool, cursor_))

/* Counts new records as offered to every cursor that is not retired. */
void cursor_list_offer(struct spool *spool, uint64_t count);

/* Whether any cursor needs a record of the segment. */
bool cursor_list_holds(const struct spool *spool, const struct segment *segment);

/* How many records the cursor needs, in one segment or in all. */
uint64_t cursor_records_in(const struct cursor *cursor, const struct segment *segment);
uint64_t cursor_backlog(const struct cursor *cursor);

/* Counts the records that the cursor needs of a segment as skipped, and gives their number. */
uint64_t cursor_give_up(struct cursor *cursor, const struct segment *segment);

/* If the cursor may skip and needs `last`, gives up its whole backlog to the end of that segment,
 * although the segments stay for others. Gives the number of those records. */
uint64_t cursor_shed(struct cursor *cursor, const struct segment *last);

bool cursor_may_skip(const struct cursor *cursor);
bool cursor_is_retired(const struct cursor *cursor);

/* A retired cursor counts as stuck, since no sink takes its backlog. */
bool cursor_is_stuck(const struct cursor *cursor);

/* A full spool does not make datagrams wait for a slow cursor: see lag.h. */
bool cursor_is_slow(const struct cursor *cursor);
void cursor_mark_slow(struct cursor *cursor, bool slow);
