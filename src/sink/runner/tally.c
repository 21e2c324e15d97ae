#include "sink/runner/tally.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

/* Consecutive batches share a span, so that few of them allocate or ask the spool for the cursor.
 */
enum { SPAN_POSITIONS = 4096 };

void tally_init(struct tally *tally, struct cursor *cursor, struct set_aside *aside)
{
    *tally = (struct tally){.cursor = cursor, .aside = aside};
    pthread_mutex_init(&tally->mutex, NULL);
    STAILQ_INIT(&tally->unconfirmed);
}

void tally_destroy(struct tally *tally)
{
    tally_rewind(tally);
    pthread_mutex_destroy(&tally->mutex);
}

/* Returns the marks from `bit` to the end of its word, in the lowest places. */
static uint64_t bits_at(struct tally_span *span, enum tally_mark mark, uint64_t bit)
{
    return atomic_load_explicit(&span->marks[bit / 64][mark], memory_order_relaxed) >> bit % 64;
}

static uint64_t count_bits(uint64_t word)
{
    return (uint64_t)__builtin_popcountll(word);
}

static void count_up_to(struct tally *tally, struct tally_span *span, uint64_t position)
{
    uint64_t end = (position < span->end ? position : span->end) - span->first;
    if (span->counted < span->first + end)
        cursor_note_delivered(tally->cursor,
                              (struct spool_range){span->counted, span->first + end});
    for (uint64_t bit = span->counted - span->first, width; bit < end; bit += width) {
        width = end - bit < 64 - bit % 64 ? end - bit : 64 - bit % 64;
        uint64_t taken = bits_at(span, TALLY_TAKEN, bit) << (64 - width);
        uint64_t set_aside = bits_at(span, TALLY_SET_ASIDE, bit) << (64 - width);
        tally->delivered += count_bits(taken & ~set_aside);
        tally->set_aside += count_bits(set_aside & ~taken);
        tally->filtered += width - count_bits(taken | set_aside);
        span->counted += width;
    }
}

/* With the lock held. Only the sink's thread may free, since it may be marking the newest. */
static void count_confirmed(struct tally *tally, uint64_t position)
{
    for (struct tally_span *span = STAILQ_FIRST(&tally->unconfirmed);
         span && span->first < position; span = STAILQ_NEXT(span, link))
        count_up_to(tally, span, position);
}

static void free_spans(struct tally *tally, bool all)
{
    count_confirmed(tally, cursor_position(tally->cursor));
    for (struct tally_span *oldest;
         (oldest = STAILQ_FIRST(&tally->unconfirmed)) && (all || oldest->counted == oldest->end);) {
        STAILQ_REMOVE_HEAD(&tally->unconfirmed, link);
        if (oldest == tally->newest)
            tally->newest = NULL;
        free(oldest);
    }
}

/* With the lock held. */
static void credit(struct tally *tally, uint64_t passed, uint64_t resent_backlog)
{
    if (tally->is_crediting)
        tally->delivered += passed - tally->passed + tally->resent_backlog -
                            MIN(tally->resent_backlog, resent_backlog);
    tally->passed = passed;
    tally->resent_backlog = resent_backlog;
}

struct sink_account tally_account(struct tally *tally)
{
    pthread_mutex_lock(&tally->mutex);
    struct cursor_state cursor = cursor_state(tally->cursor);
    struct set_aside_counts aside = set_aside_count(tally->aside, cursor.position);
    count_confirmed(tally, cursor.position);
    credit(tally, cursor.passed, aside.resent_backlog);
    struct sink_account account = {.delivered = tally->delivered,
                                   .filtered = tally->filtered,
                                   .set_aside = tally->set_aside,
                                   .position = cursor.position};
    pthread_mutex_unlock(&tally->mutex);
    account.offered = cursor.offered + aside.resent;
    account.backlog = cursor.backlog + aside.resent_backlog;
    account.held_aside = aside.held;
    uint64_t known = account.delivered + account.filtered + account.set_aside + account.backlog;
    account.skipped = account.offered > known ? account.offered - known : 0;
    return account;
}

static void add_span(struct tally *tally, struct spool_range range)
{
    uint64_t room = MAX(range.end - range.first, SPAN_POSITIONS);
    struct tally_span *span = memory_zeroed(sizeof *span + (room / 64 + 1) * sizeof span->marks[0]);
    span->first = span->counted = range.first;
    span->limit = range.first + room;
    STAILQ_INSERT_TAIL(&tally->unconfirmed, span, link);
    tally->newest = span;
}

struct tally_span *tally_begin(struct tally *tally, struct spool_range range)
{
    pthread_mutex_lock(&tally->mutex);
    if (!tally->newest || tally->newest->end != range.first || tally->newest->limit < range.end) {
        free_spans(tally, false);
        add_span(tally, range);
    }
    tally->newest->end = range.end;
    pthread_mutex_unlock(&tally->mutex);
    return tally->newest;
}

void tally_mark_settled(struct tally_span *span, struct settled_record record)
{
    if (record.how != SETTLED_ASIDE)
        tally_mark(span, record.position, TALLY_TAKEN);
    if (record.how != SETTLED_DELIVERED)
        tally_mark(span, record.position, TALLY_SET_ASIDE);
}

void tally_rewind(struct tally *tally)
{
    pthread_mutex_lock(&tally->mutex);
    free_spans(tally, true);
    pthread_mutex_unlock(&tally->mutex);
}

void tally_set_crediting(struct tally *tally, bool is_crediting)
{
    pthread_mutex_lock(&tally->mutex);
    struct cursor_state cursor = cursor_state(tally->cursor);
    credit(tally, cursor.passed, set_aside_count(tally->aside, cursor.position).resent_backlog);
    tally->is_crediting = is_crediting;
    pthread_mutex_unlock(&tally->mutex);
}

uint64_t tally_in_doubt(struct tally *tally, const struct settled_records *settled, uint64_t *first)
{
    uint64_t count = 0;
    pthread_mutex_lock(&tally->mutex);
    count_confirmed(tally, cursor_position(tally->cursor));
    struct tally_span *span;
    STAILQ_FOREACH(span, &tally->unconfirmed, link)
    {
        for (uint64_t position = span->counted; position < span->end; position++) {
            uint64_t bit = position - span->first;
            if (bits_at(span, TALLY_TAKEN, bit) & ~bits_at(span, TALLY_SET_ASIDE, bit) & 1 &&
                !settled_records_find(settled, position) && count++ == 0)
                *first = position;
        }
    }
    pthread_mutex_unlock(&tally->mutex);
    return count;
}
