#include "pipeline/follower.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "pipeline/rule_runner.h"
#include "spool/weak_cursor.h"

/* How far back it looks for recent matches, however long a sink's backlog is. */
#define LOOK_BACK (64 * MIB)

struct follower {
    struct spool *spool;
    const struct filter *filter;
    struct filter_scratch *scratch;
    follower_refiner *refine; /* or NULL */
    void *refine_context;
    struct record refined;
    struct parser *parser;
    struct rule_runner *rules;
    struct weak_cursor *cursor;
    atomic_bool stopped;

    uint64_t position;
    uint64_t present; /* where the recent records end; 0 if none were asked for */
    size_t recent;    /* how many of them are still to be found */
    uint64_t undecided;
    bool lost_its_way; /* it was to go on from a place that this spool does not have */

    struct batch frames; /* those that are not in `batch` yet */
    struct record_batch batch;
    size_t next;          /* the first of its records that is not dealt with */
    enum spool_read read; /* what the cursor gave last */
    bool has_read;        /* that is still to be dealt with */
};

static uint64_t choose_position(struct follower *follower, struct follower_start start)
{
    struct spool *spool = follower->spool;
    uint64_t end = spool_end(spool);
    if (start.spool_id) {
        follower->lost_its_way =
            strcmp(start.spool_id, spool_id(spool)) != 0 || start.position > end;
        return follower->lost_its_way ? spool_start(spool) : start.position;
    }
    if (!start.recent)
        return end;
    follower->present = end;
    follower->recent = MIN(start.recent, (size_t)FOLLOWER_MOST_RECENT);
    uint64_t oldest = spool_recent_start(spool, LOOK_BACK);
    return MIN(oldest, end);
}

struct follower *follower_new(struct spool *spool, struct generations *generations,
                              const struct filter *filter, struct follower_start start)
{
    struct follower *follower = memory_zeroed(sizeof *follower);
    follower->spool = spool;
    follower->filter = filter;
    follower->scratch = filter_scratch_new();
    follower->parser = parser_new();
    follower->rules = rule_runner_new(generations, true);
    follower->position = choose_position(follower, start);
    follower->cursor = weak_cursor_new(spool, follower->position);
    return follower;
}

void follower_refine(struct follower *follower, follower_refiner *refine, void *context)
{
    follower->refine = refine;
    follower->refine_context = context;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    weak_cursor_free(follower->cursor);
    record_batch_free(&follower->batch);
    rule_runner_free(follower->rules);
    parser_free(follower->parser);
    filter_scratch_free(follower->scratch);
    free(follower);
}

static bool is_stopped(const struct follower *follower)
{
    return atomic_load_explicit(&follower->stopped, memory_order_relaxed);
}

/* The next record from the follower's position on, or NULL once the frames are used up. */
static const struct record *peek(struct follower *follower)
{
    if (follower->next == follower->batch.count) {
        follower->next = 0;
        if (!record_batch_next(&follower->batch, &follower->frames, follower->position,
                               follower->parser))
            return NULL;
        rule_runner_run(follower->rules, &follower->batch);
    }
    return &follower->batch.records[follower->next];
}

/* Moves past the record that peek gave, and judges it. If the record is refined, `*record` is
 * pointed at the result. */
static enum filter_verdict take(struct follower *follower, const struct record **record)
{
    follower->next++;
    enum filter_verdict verdict = follower->filter
                                      ? filter_judge(follower->filter, *record, follower->scratch)
                                      : FILTER_PASSES;
    if (verdict != FILTER_PASSES || !follower->refine)
        return verdict;
    follower->refined = **record;
    *record = &follower->refined;
    return follower->refine(follower->refine_context, &follower->refined);
}

/* Moves on to the oldest of the last matches. A second cursor goes ahead to find it, so that the
 * follower's own keeps them in the spool meanwhile. */
static bool find_recent(struct follower *follower, struct error *error)
{
    size_t wanted = follower->recent;
    uint64_t *ring = memory_resize(NULL, wanted, sizeof *ring);
    size_t found = 0;
    uint64_t oldest = follower->present; /* the oldest record that the filter does not reject */
    struct weak_cursor *scout = weak_cursor_new(follower->spool, follower->position);
    enum spool_read read = SPOOL_READ_BATCH;
    while (!is_stopped(follower) && weak_cursor_position(scout) < follower->present &&
           (read = weak_cursor_next(scout, &follower->frames, error)) == SPOOL_READ_BATCH) {
        for (const struct record *record; !is_stopped(follower) && (record = peek(follower));) {
            enum filter_verdict verdict = take(follower, &record);
            if (verdict != FILTER_FAILS)
                oldest = MIN(oldest, record->position);
            if (verdict == FILTER_PASSES && record->position < follower->present)
                ring[found++ % wanted] = record->position;
        }
    }
    follower->position = found < wanted ? oldest : ring[found % wanted];
    follower->recent = 0;
    follower->frames = (struct batch){0};
    weak_cursor_skip_to(follower->cursor, follower->position);
    weak_cursor_free(scout);
    free(ring);
    return read != SPOOL_READ_FAILED;
}

/* Moves over a gap that ends at `position`. Returns whether there is a loss to tell of. */
static bool cross_gap(struct follower *follower, uint64_t position, struct follower_news *news)
{
    if (position <= follower->position)
        return false;
    struct spool_range gap = {follower->position, position};
    bool is_exact = spool_count_records(follower->spool, gap, &news->missed);
    /* A gap among the recent records may be an old restart, which is not worth reporting. */
    news->maybe_more = !is_exact && gap.first >= follower->present;
    follower->position = position;
    return news->missed || news->maybe_more;
}

static enum follower_step go_through_batch(struct follower *follower, struct follower_news *news)
{
    for (const struct record *record; (record = peek(follower));) {
        if (is_stopped(follower))
            return FOLLOWER_STOPPED;
        if (cross_gap(follower, record->position, news))
            return FOLLOWER_MISSED;
        enum filter_verdict verdict = take(follower, &record);
        news->record = record;
        follower->position = record->position + 1;
        follower->undecided += verdict == FILTER_UNDECIDED;
        if (verdict == FILTER_PASSES)
            return FOLLOWER_RECORD;
    }
    if (cross_gap(follower, weak_cursor_position(follower->cursor), news))
        return FOLLOWER_MISSED;
    follower->has_read = false;
    if (follower->read == SPOOL_READ_BATCH)
        return FOLLOWER_BUSY;
    return follower->read == SPOOL_READ_FINISHED ? FOLLOWER_FINISHED : FOLLOWER_CAUGHT_UP;
}

enum follower_step follower_next(struct follower *follower, struct follower_news *news,
                                 struct error *error)
{
    if (follower->recent && !find_recent(follower, error))
        return FOLLOWER_FAILED;
    if (is_stopped(follower))
        return FOLLOWER_STOPPED;
    if (follower->lost_its_way) {
        follower->lost_its_way = false;
        news->missed = 0;
        news->maybe_more = true;
        return FOLLOWER_MISSED;
    }
    if (!follower->has_read) {
        follower->frames = (struct batch){0};
        follower->read = weak_cursor_next(follower->cursor, &follower->frames, error);
        if (follower->read == SPOOL_READ_FAILED)
            return FOLLOWER_FAILED;
        follower->has_read = true;
    }
    return go_through_batch(follower, news);
}

void follower_wait(struct follower *follower, int64_t deadline)
{
    weak_cursor_wait(follower->cursor, deadline);
}

void follower_stop(struct follower *follower)
{
    follower->stopped = true;
    weak_cursor_interrupt(follower->cursor);
}

uint64_t follower_position(const struct follower *follower)
{
    return follower->position;
}

uint64_t follower_take_undecided(struct follower *follower)
{
    uint64_t count = follower->undecided;
    follower->undecided = 0;
    return count;
}
