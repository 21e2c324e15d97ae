#include "sink/runner/tally.h"

#include <stdlib.h>

#include "base/memory.h"

void tally_init(struct tally *tally, struct cursor *cursor)
{
    *tally = (struct tally){.cursor = cursor};
    pthread_mutex_init(&tally->mutex, NULL);
    STAILQ_INIT(&tally->unconfirmed);
}

void tally_destroy(struct tally *tally)
{
    tally_rewind(tally);
    pthread_mutex_destroy(&tally->mutex);
}

static void count_up_to(struct tally *tally, struct stretch *stretch, uint64_t position)
{
    uint64_t end = (position < stretch->end ? position : stretch->end) - stretch->first;
    for (uint64_t bit = stretch->counted - stretch->first, width; bit < end; bit += width) {
        width = end - bit < 64 - bit % 64 ? end - bit : 64 - bit % 64;
        uint64_t word = atomic_load_explicit(&stretch->taken[bit / 64], memory_order_relaxed);
        uint64_t taken = (uint64_t)__builtin_popcountll(word >> bit % 64 << (64 - width));
        tally->delivered += taken;
        tally->filtered += width - taken;
        stretch->counted += width;
    }
}

/* With the lock held. Only the sink's thread may free, since it may be marking the newest. */
static void count_confirmed(struct tally *tally, uint64_t position)
{
    for (struct stretch *stretch = STAILQ_FIRST(&tally->unconfirmed);
         stretch && stretch->first < position; stretch = STAILQ_NEXT(stretch, link))
        count_up_to(tally, stretch, position);
}

static void free_stretches(struct tally *tally, bool all)
{
    count_confirmed(tally, cursor_position(tally->cursor));
    for (struct stretch *oldest;
         (oldest = STAILQ_FIRST(&tally->unconfirmed)) && (all || oldest->counted == oldest->end);) {
        STAILQ_REMOVE_HEAD(&tally->unconfirmed, link);
        free(oldest);
    }
}

struct sink_account tally_account(struct tally *tally)
{
    pthread_mutex_lock(&tally->mutex);
    struct cursor_state cursor = cursor_state(tally->cursor);
    count_confirmed(tally, cursor.position);
    struct sink_account account = {.offered = cursor.offered,
                                   .delivered = tally->delivered,
                                   .filtered = tally->filtered,
                                   .backlog = cursor.backlog,
                                   .position = cursor.position};
    pthread_mutex_unlock(&tally->mutex);
    uint64_t known = account.delivered + account.filtered + account.backlog;
    account.skipped = account.offered > known ? account.offered - known : 0;
    return account;
}

struct stretch *tally_begin(struct tally *tally, uint64_t first, uint64_t end)
{
    struct stretch *stretch =
        memory_zeroed(sizeof *stretch + ((end - first) / 64 + 1) * sizeof stretch->taken[0]);
    stretch->first = stretch->counted = first;
    stretch->end = end;
    pthread_mutex_lock(&tally->mutex);
    free_stretches(tally, false);
    STAILQ_INSERT_TAIL(&tally->unconfirmed, stretch, link);
    pthread_mutex_unlock(&tally->mutex);
    return stretch;
}

void tally_rewind(struct tally *tally)
{
    pthread_mutex_lock(&tally->mutex);
    free_stretches(tally, true);
    pthread_mutex_unlock(&tally->mutex);
}

void tally_credit(struct tally *tally, uint64_t count)
{
    pthread_mutex_lock(&tally->mutex);
    tally->delivered += count;
    pthread_mutex_unlock(&tally->mutex);
}
