/* Counts what became of a sink's records. A record is counted only once the cursor has passed it,
 * so a retry counts nothing twice. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "sink/runner/record_notes.h"
#include "sink/runner/set_aside.h"

/* A record with neither mark was filtered out, and one with both was given up. */
enum count_mark { COUNT_TAKEN, COUNT_SET_ASIDE, COUNT_MARKS };

/* Positions that the sink has looked at, with a bit of each mark for each. */
struct counted_span {
    STAILQ_ENTRY(counted_span) link;
    uint64_t first;
    uint64_t counted; /* those before this are in the totals */
    uint64_t end;
    uint64_t limit; /* `marks` has room up to here */
    _Atomic uint64_t marks[][COUNT_MARKS];
};

struct record_counts {
    struct cursor *cursor;
    struct set_aside *aside;
    pthread_mutex_t mutex;
    STAILQ_HEAD(, counted_span) unconfirmed;
    struct counted_span *newest; /* the last of those, or NULL */
    uint64_t delivered;
    uint64_t filtered;
    uint64_t set_aside;

    bool is_crediting;
    uint64_t passed;         /* the cursor's count, at the last credit */
    uint64_t resent_backlog; /* likewise */
};

/* offered = delivered + filtered + set_aside + backlog + skipped, all since the server started. */
struct sink_account {
    uint64_t
        offered; /* what the spool held for it at the start, has taken in since, or is resent */
    uint64_t delivered;
    uint64_t filtered;
    uint64_t set_aside;
    uint64_t backlog;
    uint64_t skipped; /* gone from the spool before the sink had them: given up, or damaged */
    uint64_t position;
    uint64_t backlog_from; /* the same, or past the records that it has shed */
    uint64_t held_aside;   /* those that wait in its file of such records, from earlier runs too */
};

void record_counts_init(struct record_counts *counts, struct cursor *cursor,
                        struct set_aside *aside);
void record_counts_destroy(struct record_counts *counts);

/* Any thread may call this. The functions below are for the sink's own thread. */
struct sink_account record_counts_account(struct record_counts *counts);

/* The sink is about to look at these positions. The span is valid until its next begin or rewind.
 */
struct counted_span *record_counts_begin(struct record_counts *counts, struct spool_range range);

static inline void record_counts_mark(struct counted_span *span, uint64_t position,
                                      enum count_mark mark)
{
    uint64_t bit = position - span->first;
    _Atomic uint64_t *word = &span->marks[bit / 64][mark];
    atomic_store_explicit(
        word, atomic_load_explicit(word, memory_order_relaxed) | UINT64_C(1) << bit % 64,
        memory_order_relaxed);
}

void record_counts_mark_settled(struct counted_span *span, struct record_note record);

/* What is not confirmed will be looked at again. */
void record_counts_rewind(struct record_counts *counts);

/* Advances the cursor of a closed sink over records that are not for it. */
void record_counts_pass_over(struct record_counts *counts, uint64_t position);

/* While this is on, whatever the cursor passes counts as delivered. It is for a sink that is being
 * opened, whose destination may turn out to hold records from an earlier try. */
void record_counts_set_crediting(struct record_counts *counts, bool is_crediting);

/* How many records were taken and are neither confirmed nor settled, and the oldest's position. */
uint64_t record_counts_in_doubt(struct record_counts *counts, const struct record_notes *settled,
                                uint64_t *first);
