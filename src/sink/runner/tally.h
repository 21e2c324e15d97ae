/* Counts what became of a sink's records. A record counts as delivered, or as filtered out, only
 * once the cursor has passed it, so a retry counts nothing twice. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "spool/cursor.h"

/* Positions that the sink has looked at, with a bit for each that it took. */
struct stretch {
    STAILQ_ENTRY(stretch) link;
    uint64_t first;
    uint64_t counted; /* those before this are in the totals */
    uint64_t end;
    _Atomic uint64_t taken[];
};

struct tally {
    struct cursor *cursor;
    pthread_mutex_t mutex;
    STAILQ_HEAD(, stretch) unconfirmed;
    uint64_t delivered;
    uint64_t filtered;
};

/* offered = delivered + filtered + set_aside + backlog + skipped, all since the server started. */
struct sink_account {
    uint64_t offered; /* what the spool held for it at the start, and has taken in since */
    uint64_t delivered;
    uint64_t filtered;
    uint64_t set_aside;
    uint64_t backlog;
    uint64_t skipped; /* gone from the spool before the sink had them: given up, or damaged */
    uint64_t position;
    uint64_t held_aside; /* those that wait in its file of such records, from earlier runs too */
};

void tally_init(struct tally *tally, struct cursor *cursor);
void tally_destroy(struct tally *tally);

/* From any thread. The rest belongs to the sink's. */
struct sink_account tally_account(struct tally *tally);

/* The sink is about to look at these positions. The stretch is valid until the next of its calls.
 */
struct stretch *tally_begin(struct tally *tally, uint64_t first, uint64_t end);

static inline void tally_take(struct stretch *stretch, uint64_t position)
{
    uint64_t bit = position - stretch->first;
    _Atomic uint64_t *word = &stretch->taken[bit / 64];
    atomic_store_explicit(
        word, atomic_load_explicit(word, memory_order_relaxed) | UINT64_C(1) << bit % 64,
        memory_order_relaxed);
}

/* What is not confirmed will be looked at again. */
void tally_rewind(struct tally *tally);

/* For records that the destination turns out to hold from an earlier try. */
void tally_credit(struct tally *tally, uint64_t count);
