#include "control/follower.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "record/parse/parser.h"
#include "spool/weak_cursor.h"

/* How far back it looks for recent matches, however long a sink's backlog is. */
#define LOOK_BACK (64 * MIB)

struct follower {
    struct spool *spool;
    const struct filter *filter;
    struct filter_scratch *scratch;
    struct parser *parser;
    struct weak_cursor *cursor;
    atomic_bool stopped;

    uint64_t position;
    uint64_t present; /* where the recent records end; 0 if none were asked for */
    size_t recent;    /* how many of them are still to be found */
    uint64_t undecided;
    bool lost_its_way; /* it was to go on from a place that this spool does not have */

    struct batch batch;
    struct origin origin;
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

struct follower *follower_new(struct spool *spool, const struct filter *filter,
                              struct follower_start start)
{
    struct follower *follower = memory_zeroed(sizeof *follower);
    follower->spool = spool;
    follower->filter = filter;
    follower->scratch = filter_scratch_new();
    follower->parser = parser_new();
    follower->position = choose_position(follower, start);
    follower->cursor = weak_cursor_new(spool, follower->position);
    return follower;
}

void follower_free(struct follower *follower)
{
    if (!follower)
        return;
    weak_cursor_free(follower->cursor);
    parser_free(follower->parser);
    filter_scratch_free(follower->scratch);
    free(follower);
}

static bool is_stopped(const struct follower *follower)
{
    return atomic_load_explicit(&follower->stopped, memory_order_relaxed);
}

/* Whether the batch has another frame, whose position is then its `next_position`. */
static bool has_frame(struct follower *follower)
{
    while (follower->batch.left_in_run == 0) {
        if (!batch_next_run(&follower->batch, &follower->origin))
            return false;
        parser_set_origin(follower->parser, &follower->origin);
    }
    return !follower->batch.body.failed;
}

/* Takes that frame and judges it. One before `first` fails. */
static enum filter_verdict take_frame(struct follower *follower, uint64_t first,
                                      struct record *record)
{
    struct frame frame;
    if (!batch_next_frame(&follower->batch, &frame, &record->position) || record->position < first)
        return FILTER_FAILS;
    parser_parse(follower->parser, frame, record);
    return follower->filter ? filter_judge(follower->filter, record, follower->scratch)
                            : FILTER_PASSES;
}

/* Moves on to the oldest of the last matches. A second cursor goes ahead to find it, so that the
 * follower's own keeps them in the spool meanwhile. */
static bool find_recent(struct follower *follower, struct error *error)
{
    size_t wanted = follower->recent;
    uint64_t *ring = memory_resize(NULL, wanted, sizeof *ring);
    size_t found = 0;
    uint64_t oldest = follower->present; /* that does not fail */
    struct weak_cursor *scout = weak_cursor_new(follower->spool, follower->position);
    enum spool_read read = SPOOL_READ_BATCH;
    while (!is_stopped(follower) && weak_cursor_position(scout) < follower->present &&
           (read = weak_cursor_next(scout, &follower->batch, error)) == SPOOL_READ_BATCH) {
        struct record record;
        while (!is_stopped(follower) && has_frame(follower)) {
            enum filter_verdict verdict = take_frame(follower, follower->position, &record);
            if (verdict != FILTER_FAILS)
                oldest = MIN(oldest, record.position);
            if (verdict == FILTER_PASSES && record.position < follower->present)
                ring[found++ % wanted] = record.position;
        }
    }
    follower->position = found < wanted ? oldest : ring[found % wanted];
    follower->recent = 0;
    follower->batch = (struct batch){0};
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
    /* Among the recent records, a restart of long ago is no news. */
    news->maybe_more = !is_exact && gap.first >= follower->present;
    follower->position = position;
    return news->missed || news->maybe_more;
}

static enum follower_step go_through_batch(struct follower *follower, struct follower_news *news)
{
    while (has_frame(follower)) {
        if (is_stopped(follower))
            return FOLLOWER_STOPPED;
        uint64_t position = follower->batch.next_position;
        if (cross_gap(follower, position, news))
            return FOLLOWER_MISSED;
        enum filter_verdict verdict = take_frame(follower, follower->position, &news->record);
        follower->position = MAX(follower->position, position + 1);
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
        follower->batch = (struct batch){0};
        follower->read = weak_cursor_next(follower->cursor, &follower->batch, error);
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
