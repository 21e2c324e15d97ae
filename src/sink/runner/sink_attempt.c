#include "sink/runner/sink_attempt.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/short_slice.h"
#include "record/origin.h"
#include "sink/runner/refusals.h"

/* The wall clock can be set, either way, while a sink waits for a time on it. */
#define LONGEST_WAIT_FOR_WALL_CLOCK MINUTE

struct attempt {
    struct sink_work *work;
    const struct sink_plan *plan;
    struct open_sink sink;
    struct sink_feed *feed;
    uint64_t offered; /* every record before this has been written, or passed over */
    uint64_t flushed;
    uint64_t in_stride; /* records written since the last commit, while a culprit is sought */
    int64_t uncommitted_since; /* on the steady clock; NEVER if no record waits for a commit */
    int64_t commit_due;        /* likewise */
    bool maintains;
    int64_t maintain_due; /* on the wall clock... */
    int64_t maintain_by;  /* ...and on the steady one */
};

static bool flush(struct attempt *attempt, struct error *error)
{
    struct sink *sink = attempt->sink.self;
    if (attempt->flushed == attempt->offered || !sink->ops->flush)
        return true;
    attempt->flushed = attempt->offered;
    return sink->ops->flush(sink, attempt->offered, error);
}

static bool is_unconfirmed(const struct attempt *attempt)
{
    return cursor_position(attempt->work->link.cursor) < attempt->offered;
}

static bool commit(struct attempt *attempt, bool wait, struct error *error)
{
    struct sink *sink = attempt->sink.self;
    attempt->uncommitted_since = attempt->commit_due = NEVER;
    attempt->maintain_by = 0;
    return flush(attempt, error) && (!sink->ops->commit || !is_unconfirmed(attempt) ||
                                     sink->ops->commit(sink, attempt->offered, wait, error));
}

/* Commits the records before `position` and waits, to learn whether the destination accepts
 * them. */
static bool end_stride(struct attempt *attempt, uint64_t position, struct error *error)
{
    attempt->offered = position;
    if (!commit(attempt, true, error))
        return false;
    if (attempt->in_stride)
        culprit_search_accepted(&attempt->work->search, attempt->in_stride);
    attempt->in_stride = 0;
    return true;
}

static bool set_aside(struct attempt *attempt, const struct routed_batch *routed, size_t index,
                      struct counted_span *span, struct error *error)
{
    uint64_t position = routed_batch_record(routed, index)->position;
    if (refusals_set_aside(attempt->work, attempt->plan, routed, index, span, error))
        return routed->is_undecided[index] || end_stride(attempt, position + 1, error);
    /* The record could not be set aside. Those before it are committed, so that they do not wait
     * with it. */
    struct error cause = *error;
    if (end_stride(attempt, position, error))
        *error = cause;
    return false;
}

static bool write_batch(struct attempt *attempt, struct fed_batch batch, struct error *error)
{
    struct sink_work *work = attempt->work;
    struct sink *sink = attempt->sink.self;
    struct counted_span *span = record_counts_begin(&work->counts, batch.range);
    work->fresh = MAX(work->fresh, batch.range.end);
    timeline_observe(work->timeline);
    for (size_t i = batch.first; i < batch.end; i++) {
        const struct record *record = routed_batch_record(batch.routed, i);
        const struct record_note *settled = record_notes_find(&work->settled, record->position);
        if (settled) {
            record_counts_mark_settled(span, *settled);
        } else if (refusals_must_set_aside(work, batch.routed, i)) {
            if (!set_aside(attempt, batch.routed, i, span, error))
                return false;
        } else {
            record_counts_mark(span, record->position, COUNT_TAKEN);
            if (short_slice_equals(record->input, SLICE(ALERT_INPUT)))
                work->link.alerts_end = record->position + 1;
            work->link.line = routed_batch_line(batch.routed, i);
            if (!sink->ops->write(sink, record, error) ||
                (work->search.stride && ++attempt->in_stride >= work->search.stride &&
                 !end_stride(attempt, record->position + 1, error)))
                return false;
        }
    }
    return true;
}

static void schedule_commit(struct attempt *attempt, int64_t now, bool frees_segment)
{
    struct sink *sink = attempt->sink.self;
    if (attempt->uncommitted_since == NEVER && is_unconfirmed(attempt))
        attempt->uncommitted_since = now;
    int64_t since = attempt->uncommitted_since;
    if (frees_segment && spool_is_crowded(attempt->work->sources.spool))
        attempt->commit_due = now;
    else if (since != NEVER && sink->ops->commit_due)
        attempt->commit_due = sink->ops->commit_due(sink, since, frees_segment);
    else if (since != NEVER)
        attempt->commit_due = since + SINK_COMMIT_DELAY;
}

static bool commit_if_due(struct attempt *attempt, bool frees_segment, struct error *error)
{
    int64_t now = clock_steady();
    schedule_commit(attempt, now, frees_segment);
    if (now < attempt->commit_due)
        return true;
    if (!commit(attempt, false, error))
        return false;
    /* A commit that ends in the background is followed by others until all is confirmed. */
    schedule_commit(attempt, now, false);
    return true;
}

static bool maintain_if_due(struct attempt *attempt, bool caught_up, struct error *error)
{
    struct sink *sink = attempt->sink.self;
    if (!attempt->maintains)
        attempt->maintain_by = NEVER;
    if (attempt->maintain_by == NEVER)
        return true;
    int64_t now = clock_steady();
    struct sink_moment moment = {clock_wall(), attempt->offered, caught_up};
    if (moment.now < attempt->maintain_due && now < attempt->maintain_by)
        return true;
    attempt->maintain_due = attempt->maintain_by = NEVER;
    if (!flush(attempt, error) || !sink->ops->maintain(sink, moment, &attempt->maintain_due, error))
        return false;
    if (attempt->maintain_due != NEVER)
        attempt->maintain_by =
            now + MIN(attempt->maintain_due - moment.now, LONGEST_WAIT_FOR_WALL_CLOCK);
    return true;
}

/* Opening proves little, so a sink counts as well again only once it confirms what it failed on. */
static void notice_recovery(const struct attempt *attempt, bool caught_up)
{
    struct sink_work *work = attempt->work;
    if (work->failures && cursor_position(work->link.cursor) < attempt->sink.setup.fresh &&
        !(caught_up && !is_unconfirmed(attempt)))
        return;
    sink_health_recover(&work->health);
    work->failures = 0;
    work->link.stalled = false;
}

/* Flushes, commits and maintains the sink as each falls due. It is called after each read of the
 * spool. */
static bool do_due_work(struct attempt *attempt, enum spool_read read, struct error *error)
{
    struct sink_work *work = attempt->work;
    bool caught_up = read == SPOOL_READ_CAUGHT_UP;
    if (caught_up && work->search.stride) {
        if (!end_stride(attempt, attempt->offered, error))
            return false;
        culprit_search_end(&work->search);
    }
    if ((caught_up && !flush(attempt, error)) ||
        !commit_if_due(attempt, read == SPOOL_READ_SEGMENT_END, error) ||
        !maintain_if_due(attempt, caught_up, error))
        return false;
    if (work->failures || work->link.stalled)
        notice_recovery(attempt, caught_up);
    if (work->settled.count)
        record_notes_drop_before(&work->settled, set_aside_first_repeatable(work->sources.aside));
    if (work->refused.count)
        record_notes_drop_before(&work->refused, attempt->offered);
    set_aside_tidy(work->sources.aside);
    return true;
}

/* Settings change between batches, at the same record for every sink that keeps up. */
static bool is_time_to_switch_plan(const struct sink_work *work, uint64_t position)
{
    return position >= work->switch_plan_at ||
           (work->switch_plan_by != NEVER && clock_steady() >= work->switch_plan_by);
}

static void await_records(const struct attempt *attempt)
{
    struct sink_work *work = attempt->work;
    work->awaits_records = true;
    sink_feed_wait(attempt->feed, MIN(attempt->commit_due, attempt->maintain_by));
    work->awaits_records = false;
    stall_watch_wake(work->stall_watch);
}

/* The spool may give a record up after it was settled out of turn. It still counts as settled. */
static void count_settled_in_gap(const struct attempt *attempt, uint64_t end)
{
    struct sink_work *work = attempt->work;
    const struct record_notes *settled = &work->settled;
    for (size_t i = record_notes_count_before(settled, attempt->offered);
         i < settled->count && settled->items[i].position < end; i++) {
        uint64_t position = settled->items[i].position;
        struct counted_span *span =
            record_counts_begin(&work->counts, (struct spool_range){position, position + 1});
        record_counts_mark_settled(span, settled->items[i]);
    }
}

static enum attempt_outcome follow_feed(struct attempt *attempt, enum attempt_goal goal,
                                        struct error *error)
{
    struct sink_work *work = attempt->work;
    struct sink *sink = attempt->sink.self;
    /* Maintenance comes before the first write, which may need the space that it frees. */
    if (!maintain_if_due(attempt, false, error))
        return ATTEMPT_FAILED;
    while (!work->link.cancelled) {
        if (goal == UNTIL_REPLAYED && !flush(attempt, error))
            return ATTEMPT_FAILED;
        if (goal == UNTIL_REPLAYED && !sink->is_replaying)
            return ATTEMPT_REACHED_GOAL;
        struct fed_batch batch;
        enum spool_read read = sink_feed_next(attempt->feed, &batch, error);
        if (read == SPOOL_READ_FAILED)
            return ATTEMPT_FAILED;
        count_settled_in_gap(attempt, read == SPOOL_READ_BATCH ? batch.range.first
                                                               : sink_feed_position(attempt->feed));
        uint64_t switch_at = work->switch_plan_at;
        if (read == SPOOL_READ_BATCH && batch.range.first >= switch_at)
            return ATTEMPT_REACHED_GOAL;
        /* A batch can join records from before a reload with some from after it. */
        if (read == SPOOL_READ_BATCH && batch.range.end > switch_at)
            sink_feed_cut(attempt->feed, &batch, switch_at);
        if (read == SPOOL_READ_BATCH && !write_batch(attempt, batch, error))
            return ATTEMPT_FAILED;
        attempt->offered = sink_feed_position(attempt->feed);
        if (read == SPOOL_READ_FINISHED)
            break;
        if (!do_due_work(attempt, read, error))
            return ATTEMPT_FAILED;
        if (is_time_to_switch_plan(work, attempt->offered))
            return ATTEMPT_REACHED_GOAL;
        if (read == SPOOL_READ_CAUGHT_UP && goal == UNTIL_TOLD)
            await_records(attempt);
    }
    return ATTEMPT_FINISHED;
}

/* Delivers from the confirmed position until the goal is reached, or something fails. */
static enum attempt_outcome deliver(struct attempt *attempt, enum attempt_goal goal,
                                    struct error *error)
{
    struct sink_work *work = attempt->work;
    attempt->flushed = attempt->offered = cursor_position(work->link.cursor);
    attempt->in_stride = 0;
    attempt->uncommitted_since = attempt->commit_due = NEVER;
    sink_feed_rewind(attempt->feed, attempt->offered);
    enum attempt_outcome outcome = follow_feed(attempt, goal, error);
    if (outcome == ATTEMPT_FAILED || !end_stride(attempt, attempt->offered, error))
        outcome = refusals_note(work, error) ? ATTEMPT_REFUSED : ATTEMPT_FAILED;
    return outcome;
}

enum attempt_outcome sink_attempt_run(struct sink_work *work, const struct sink_plan *plan,
                                      enum attempt_goal goal, struct error *error)
{
    struct attempt attempt = {.work = work, .plan = plan};
    set_aside_tidy(work->sources.aside);
    if (!sink_work_open(work, plan, &attempt.sink, error))
        return ATTEMPT_FAILED;
    /* An attempt under earlier settings only finishes the replay, and must not delete anything. */
    attempt.maintains = attempt.sink.self->ops->maintain && goal == UNTIL_TOLD;
    attempt.feed =
        sink_feed_new(&work->sources, work->link.formatter, cursor_position(work->link.cursor));

    enum attempt_outcome outcome = ATTEMPT_REACHED_GOAL;
    if (goal == UNTIL_TOLD || attempt.sink.self->is_replaying) {
        while ((outcome = deliver(&attempt, goal, error)) == ATTEMPT_REFUSED &&
               error->code == SINK_REFUSED && !work->search.wants_witness)
            record_counts_rewind(&work->counts);
    }
    sink_feed_free(attempt.feed);
    sink_work_close(work, &attempt.sink);
    set_aside_tidy(work->sources.aside);
    record_counts_rewind(&work->counts);
    return outcome;
}
