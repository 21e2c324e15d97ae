#include "sink/runner/record_counts.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

/* Consecutive batches share a span, so that few of them allocate or ask the spool for the cursor.
 */
enum { SPAN_POSITIONS = 4096 };

void record_counts_init(struct record_counts *counts, struct cursor *cursor,
                        struct set_aside *aside)
{
    *counts = (struct record_counts){.cursor = cursor, .aside = aside};
    pthread_mutex_init(&counts->mutex, NULL);
    STAILQ_INIT(&counts->unconfirmed);
}

void record_counts_destroy(struct record_counts *counts)
{
    record_counts_rewind(counts);
    pthread_mutex_destroy(&counts->mutex);
}

/* Returns the marks from `bit` to the end of its word, in the lowest places. */
static uint64_t bits_at(struct counted_span *span, enum count_mark mark, uint64_t bit)
{
    return atomic_load_explicit(&span->marks[bit / 64][mark], memory_order_relaxed) >> bit % 64;
}

static uint64_t count_bits(uint64_t word)
{
    return (uint64_t)__builtin_popcountll(word);
}

static void count_up_to(struct record_counts *counts, struct counted_span *span, uint64_t position)
{
    uint64_t end = (position < span->end ? position : span->end) - span->first;
    if (span->counted < span->first + end)
        cursor_note_delivered(counts->cursor,
                              (struct spool_range){span->counted, span->first + end});
    for (uint64_t bit = span->counted - span->first, width; bit < end; bit += width) {
        width = end - bit < 64 - bit % 64 ? end - bit : 64 - bit % 64;
        uint64_t taken = bits_at(span, COUNT_TAKEN, bit) << (64 - width);
        uint64_t set_aside = bits_at(span, COUNT_SET_ASIDE, bit) << (64 - width);
        counts->delivered += count_bits(taken & ~set_aside);
        counts->set_aside += count_bits(set_aside & ~taken);
        counts->filtered += width - count_bits(taken | set_aside);
        span->counted += width;
    }
}

/* With the lock held. Only the sink's thread may free, since it may be marking the newest. */
static void count_confirmed(struct record_counts *counts, uint64_t position)
{
    for (struct counted_span *span = STAILQ_FIRST(&counts->unconfirmed);
         span && span->first < position; span = STAILQ_NEXT(span, link))
        count_up_to(counts, span, position);
}

static void free_spans(struct record_counts *counts, bool all)
{
    count_confirmed(counts, cursor_position(counts->cursor));
    for (struct counted_span *oldest; (oldest = STAILQ_FIRST(&counts->unconfirmed)) &&
                                      (all || oldest->counted == oldest->end);) {
        STAILQ_REMOVE_HEAD(&counts->unconfirmed, link);
        if (oldest == counts->newest)
            counts->newest = NULL;
        free(oldest);
    }
}

/* With the lock held. */
static void credit(struct record_counts *counts, uint64_t passed, uint64_t resent_backlog)
{
    if (counts->is_crediting)
        counts->delivered += passed - counts->passed + counts->resent_backlog -
                             MIN(counts->resent_backlog, resent_backlog);
    counts->passed = passed;
    counts->resent_backlog = resent_backlog;
}

struct sink_account record_counts_account(struct record_counts *counts)
{
    pthread_mutex_lock(&counts->mutex);
    struct cursor_state cursor = cursor_state(counts->cursor);
    struct set_aside_counts aside = set_aside_count(counts->aside, cursor.position);
    count_confirmed(counts, cursor.position);
    credit(counts, cursor.passed, aside.resent_backlog);
    struct sink_account account = {.delivered = counts->delivered,
                                   .filtered = counts->filtered,
                                   .set_aside = counts->set_aside,
                                   .position = cursor.position};
    pthread_mutex_unlock(&counts->mutex);
    account.offered = cursor.offered + aside.resent;
    account.backlog = cursor.backlog + aside.resent_backlog;
    account.backlog_from = MAX(cursor.position, cursor_shed_end(counts->cursor));
    account.held_aside = aside.held;
    uint64_t known = account.delivered + account.filtered + account.set_aside + account.backlog;
    account.skipped = account.offered > known ? account.offered - known : 0;
    return account;
}

static void add_span(struct record_counts *counts, struct spool_range range)
{
    uint64_t room = MAX(range.end - range.first, SPAN_POSITIONS);
    struct counted_span *span =
        memory_zeroed(sizeof *span + (room / 64 + 1) * sizeof span->marks[0]);
    span->first = span->counted = range.first;
    span->limit = range.first + room;
    STAILQ_INSERT_TAIL(&counts->unconfirmed, span, link);
    counts->newest = span;
}

struct counted_span *record_counts_begin(struct record_counts *counts, struct spool_range range)
{
    pthread_mutex_lock(&counts->mutex);
    if (!counts->newest || counts->newest->end != range.first ||
        counts->newest->limit < range.end) {
        free_spans(counts, false);
        add_span(counts, range);
    }
    counts->newest->end = range.end;
    pthread_mutex_unlock(&counts->mutex);
    return counts->newest;
}

void record_counts_mark_settled(struct counted_span *span, struct record_note record)
{
    if (record.how != NOTED_ASIDE)
        record_counts_mark(span, record.position, COUNT_TAKEN);
    if (record.how != NOTED_DELIVERED)
        record_counts_mark(span, record.position, COUNT_SET_ASIDE);
}

void record_counts_rewind(struct record_counts *counts)
{
    pthread_mutex_lock(&counts->mutex);
    free_spans(counts, true);
    pthread_mutex_unlock(&counts->mutex);
}

void record_counts_pass_over(struct record_counts *counts, uint64_t position)
{
    pthread_mutex_lock(&counts->mutex);
    uint64_t passed = cursor_state(counts->cursor).passed;
    cursor_advance(counts->cursor, position);
    counts->filtered += cursor_state(counts->cursor).passed - passed;
    pthread_mutex_unlock(&counts->mutex);
}

void record_counts_set_crediting(struct record_counts *counts, bool is_crediting)
{
    pthread_mutex_lock(&counts->mutex);
    struct cursor_state cursor = cursor_state(counts->cursor);
    credit(counts, cursor.passed, set_aside_count(counts->aside, cursor.position).resent_backlog);
    counts->is_crediting = is_crediting;
    pthread_mutex_unlock(&counts->mutex);
}

uint64_t record_counts_in_doubt(struct record_counts *counts, const struct record_notes *settled,
                                uint64_t *first)
{
    uint64_t count = 0;
    pthread_mutex_lock(&counts->mutex);
    count_confirmed(counts, cursor_position(counts->cursor));
    struct counted_span *span;
    STAILQ_FOREACH(span, &counts->unconfirmed, link)
    {
        for (uint64_t position = span->counted; position < span->end; position++) {
            uint64_t bit = position - span->first;
            if (bits_at(span, COUNT_TAKEN, bit) & ~bits_at(span, COUNT_SET_ASIDE, bit) & 1 &&
                !record_notes_find(settled, position) && count++ == 0)
                *first = position;
        }
    }
    pthread_mutex_unlock(&counts->mutex);
    return count;
}
