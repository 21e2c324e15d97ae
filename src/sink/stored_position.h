/* For a sink whose destination stores the sink's position in the transaction that stores the
 * records. Either side can go back in time, and this keeps the two in step:
 *
 *  - A state-dir that comes back from a backup uses positions again, so the destination's may lie
 *    beyond records that it never had. It is believed only as far as this state can have offered.
 *  - A destination that is restored, or replaced by a lagging copy, lacks records that it
 *    confirmed. They are sent again if the spool still holds them, and else counted as lost.
 *
 * The calls, all on the sink's thread:
 *
 *     in open:  judge, store `stored` if it says so, resume
 *     then:     (count..., next, store that with the records, confirm or drop)... */
#pragma once

#include "sink/sink.h"

/* What the destination stores for a spool id and a sink's name. Each fits in 63 bits. */
struct stored_position {
    uint64_t position;
    /* Rises by one for each record, from a random start. So it tells how many records a destination
     * lacks, and one destination from another. */
    uint64_t serial;
};

struct position_keeper {
    struct stored_position stored; /* what the destination has */

    /* The rest is private. */
    const struct sink_setup *setup;
    uint64_t offer_limit;
    uint64_t added;       /* records since the last commit */
    uint64_t missing;     /* records that the destination has lost, and not been sent again */
    uint64_t missing_end; /* all of them lie before this; 0 if there are none */
    uint64_t replaced;    /* how many of `added` lie there */
};

/* Starts the keeper. `found` has a 0 for whatever the destination lacks. Returns whether `stored`
 * differs from it, and must be made durable there before stored_position_resume. */
bool stored_position_judge(struct position_keeper *keeper, const struct sink_setup *setup,
                           struct stored_position found);

/* Moves the sink, forward or back, to where its destination stands. */
bool stored_position_resume(struct position_keeper *keeper, struct error *error);

/* For each record that goes into the transaction. */
static inline void stored_position_count(struct position_keeper *keeper,
                                         const struct record *record)
{
    keeper->added++;
    keeper->replaced += record->position < keeper->missing_end;
}

/* Gives what to store with those records, which are all that the sink took before `position`. */
bool stored_position_next(struct position_keeper *keeper, uint64_t position,
                          struct stored_position *next, struct error *error);

/* Call it after a commit, in place of sink_confirm. If no record was counted, nothing need have
 * been stored. */
void stored_position_confirm(struct position_keeper *keeper, uint64_t position);

/* For a sink with several transactions under way: the transaction that stored `stored` has been
 * committed, as have all before it. The records that were counted after it stay counted. */
void stored_position_confirm_earlier(struct position_keeper *keeper, struct stored_position stored);

/* The transaction was rolled back, and the sink stays open. */
void stored_position_drop(struct position_keeper *keeper);
