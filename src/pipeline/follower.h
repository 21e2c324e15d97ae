/* Follows the spool through a filter, for `logpond tail` and the web page. A follower never
 * holds up the spool: if it falls too far behind, it is told how much it missed.
 *
 * A follower belongs to one thread at a time, and must be freed before the spool is closed. A
 * reactor may call follower_new, but not follower_next, which reads files and runs the filter. */
#pragma once

#include "pipeline/generations.h"
#include "record/filter/filter.h"
#include "spool/spool.h"

enum { FOLLOWER_MOST_RECENT = 1000000 };

/* Where a follower starts. A zeroed value means with the next record to arrive. */
struct follower_start {
    size_t recent; /* first the last so many matches, as far as the spool still has them */
    /* Or, if not NULL, where an earlier follower left off: its spool_id and follower_position. In
     * another spool it begins where this run of the server did, after a FOLLOWER_MISSED. */
    const char *spool_id;
    uint64_t position;
};

struct follower;

/* A further test of each record that passes the filter. It may change the record, and point it at
 * memory that lasts until its next call. */
typedef enum filter_verdict follower_refiner(void *context, struct record *record);

/* Borrows the filter, which is NULL for every record. */
struct follower *follower_new(struct spool *spool, struct generations *generations,
                              const struct filter *filter, struct follower_start start);

/* Call it before the first follower_next. */
void follower_refine(struct follower *follower, follower_refiner *refine, void *context);

/* Accepts NULL. */
void follower_free(struct follower *follower);

enum follower_step {
    FOLLOWER_RECORD,
    FOLLOWER_MISSED,
    FOLLOWER_BUSY,      /* between batches, matching or not: a chance to flush; call again */
    FOLLOWER_CAUGHT_UP, /* flush, then follower_wait */
    FOLLOWER_FINISHED,  /* caught up, and the server is stopping */
    FOLLOWER_STOPPED,   /* by follower_stop */
    FOLLOWER_FAILED     /* see the error */
};

struct follower_news {
    const struct record *record; /* for FOLLOWER_RECORD; valid until the next call */
    /* For FOLLOWER_MISSED: how many records were gone before it came to them, matching or not. */
    uint64_t missed;
    bool maybe_more; /* `missed`, which may then be 0, counts only those that are known of */
};

/* Never waits for records. The first call may take a while, to find the recent ones. */
enum follower_step follower_next(struct follower *follower, struct follower_news *news,
                                 struct error *error);

/* Sleeps until there is more to do, or until the steady `deadline`, which may be NEVER. */
void follower_wait(struct follower *follower, int64_t deadline);

/* From any thread: ends a wait, and makes follower_next give FOLLOWER_STOPPED from now on. */
void follower_stop(struct follower *follower);

/* After a follower_next: all before this has been handed over, filtered out or told as missed. */
uint64_t follower_position(const struct follower *follower);

/* How many records it has left out as FILTER_UNDECIDED since the last call. */
uint64_t follower_take_undecided(struct follower *follower);
