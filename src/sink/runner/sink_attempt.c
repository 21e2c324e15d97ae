#include "sink/runner/sink_attempt.h"

#include "base/clock.h"
#include "spool/spool_reader.h"

/* Timers run on the steady clock, and the wall clock can be set meanwhile. */
#define LONGEST_NAP HOUR

struct attempt {
    struct sink_work *work;
    const struct sink_plan *plan;
    const struct sink_type *type;
    void *sink;
    struct spool_reader *reader;
    uint64_t offered; /* every record before this has been written, or passed over */
    uint64_t flushed;
    uint64_t furthest;  /* the end of the last batch that it began */
    int64_t commit_due; /* on the steady clock */
    bool maintains;
    int64_t maintain_due; /* on the wall clock */
};

static void report_abandoned_searches(const struct attempt *attempt)
{
    struct sink_work *work = attempt->work;
    uint64_t abandoned = filter_scratch_abandoned(work->scratch);
    if (abandoned > work->abandoned)
        diag_limited(&work->abandoned_limit, DIAG_WARNING,
                     "sink \"%s\": a ~ pattern took too long on a record, and counts as not found "
                     "there; simplify the pattern",
                     attempt->plan->config->name);
    work->abandoned = abandoned;
}

static bool write_batch(struct attempt *attempt, struct batch *batch, struct error *error)
{
    struct sink_work *work = attempt->work;
    uint64_t first =
        batch->next_position > attempt->offered ? batch->next_position : attempt->offered;
    attempt->furthest = spool_reader_position(attempt->reader);
    struct stretch *stretch = tally_begin(&work->tally, first, attempt->furthest);
    struct origin origin;
    while (batch_next_run(batch, &origin)) {
        parser_set_origin(work->parser, &origin);
        struct frame frame;
        struct record record;
        while (batch_next_frame(batch, &frame, &record.position)) {
            if (record.position < first)
                continue;
            parser_parse(work->parser, frame, &record);
            if (!attempt->plan->takes_all &&
                !sink_plan_takes(attempt->plan, &record, work->scratch))
                continue;
            tally_take(stretch, record.position);
            if (!attempt->type->write(attempt->sink, &record, error))
                return false;
        }
    }
    report_abandoned_searches(attempt);
    return true;
}

static bool flush(struct attempt *attempt, struct error *error)
{
    if (attempt->flushed == attempt->offered || !attempt->type->flush)
        return true;
    attempt->flushed = attempt->offered;
    return attempt->type->flush(attempt->sink, attempt->offered, error);
}

static bool is_unconfirmed(const struct attempt *attempt)
{
    return cursor_position(attempt->work->link.cursor) < attempt->offered;
}

static bool commit(struct attempt *attempt, bool wait, struct error *error)
{
    attempt->commit_due = NEVER;
    attempt->maintain_due = 0;
    return flush(attempt, error) &&
           (!attempt->type->commit || !is_unconfirmed(attempt) ||
            attempt->type->commit(attempt->sink, attempt->offered, wait, error));
}

static bool commit_if_due(struct attempt *attempt, bool hurry, struct error *error)
{
    int64_t now = clock_steady();
    int64_t wanted = attempt->type->commit_due ? attempt->type->commit_due(attempt->sink) : NEVER;
    if (wanted != NEVER)
        attempt->commit_due = wanted;
    if ((hurry || now >= attempt->commit_due) && !commit(attempt, false, error))
        return false;
    if (attempt->commit_due == NEVER && is_unconfirmed(attempt))
        attempt->commit_due = now + (attempt->type->commit ? attempt->type->commit_delay : SECOND);
    return true;
}

static bool maintain_if_due(struct attempt *attempt, bool caught_up, struct error *error)
{
    if (!attempt->maintains)
        attempt->maintain_due = NEVER;
    if (attempt->maintain_due == NEVER)
        return true;
    struct sink_moment moment = {clock_wall(), attempt->offered, caught_up};
    if (moment.now < attempt->maintain_due)
        return true;
    attempt->maintain_due = NEVER;
    return flush(attempt, error) &&
           attempt->type->maintain(attempt->sink, moment, &attempt->maintain_due, error);
}

/* Opening proves little, so a sink counts as well again only once it confirms what it failed on. */
static void notice_recovery(const struct attempt *attempt, bool caught_up)
{
    struct sink_work *work = attempt->work;
    if (work->failures && cursor_position(work->link.cursor) < work->fresh &&
        !(caught_up && !is_unconfirmed(attempt)))
        return;
    sink_health_recover(&work->health);
    work->failures = 0;
    work->link.stalled = false;
}

static void sleep_until_needed(const struct attempt *attempt)
{
    int64_t deadline = attempt->commit_due;
    if (attempt->maintain_due != NEVER) {
        int64_t delay = attempt->maintain_due - clock_wall();
        int64_t wake = clock_steady() + (delay < LONGEST_NAP ? delay : LONGEST_NAP);
        deadline = wake < deadline ? wake : deadline;
    }
    spool_reader_wait(attempt->reader, deadline);
}

static bool is_worth_hurrying(const struct attempt *attempt)
{
    return spool_is_crowded(attempt->work->spool) ||
           (attempt->type->is_commit_cheap && attempt->type->is_commit_cheap(attempt->sink));
}

/* What follows each read of the spool. */
static bool tend(struct attempt *attempt, enum spool_read read, struct error *error)
{
    bool caught_up = read == SPOOL_READ_CAUGHT_UP;
    bool hurry = read == SPOOL_READ_SEGMENT_END && is_worth_hurrying(attempt);
    if ((caught_up && !flush(attempt, error)) || !commit_if_due(attempt, hurry, error) ||
        !maintain_if_due(attempt, caught_up, error))
        return false;
    if (attempt->work->failures || attempt->work->link.stalled)
        notice_recovery(attempt, caught_up);
    return true;
}

static enum attempt_outcome follow_spool(struct attempt *attempt, enum attempt_goal goal,
                                         struct error *error)
{
    struct sink_work *work = attempt->work;
    /* Earlier settings are there to finish the replay, and not to delete anything. */
    attempt->maintains = attempt->type->maintain && goal == UNTIL_TOLD;
    /* Before the first write, which may need the space that this frees. */
    if (!maintain_if_due(attempt, false, error))
        return ATTEMPT_FAILED;
    while (!work->link.cancelled) {
        if (goal == UNTIL_REPLAYED && !flush(attempt, error))
            return ATTEMPT_FAILED;
        if (goal == UNTIL_REPLAYED && !attempt->type->is_replaying(attempt->sink, attempt->offered))
            return ATTEMPT_REACHED_GOAL;
        struct batch batch;
        enum spool_read read = spool_reader_next(attempt->reader, &batch, error);
        if (read == SPOOL_READ_FAILED)
            return ATTEMPT_FAILED;
        /* Settings change between batches, at the same record for every sink. */
        if (read == SPOOL_READ_BATCH && batch.next_position >= work->hand_over_at)
            return ATTEMPT_REACHED_GOAL;
        if (read == SPOOL_READ_BATCH && !write_batch(attempt, &batch, error))
            return ATTEMPT_FAILED;
        attempt->offered = spool_reader_position(attempt->reader);
        if (read == SPOOL_READ_FINISHED)
            break;
        if (!tend(attempt, read, error))
            return ATTEMPT_FAILED;
        if (attempt->offered >= work->hand_over_at)
            return ATTEMPT_REACHED_GOAL;
        if (read == SPOOL_READ_CAUGHT_UP && goal == UNTIL_TOLD)
            sleep_until_needed(attempt);
    }
    return ATTEMPT_FINISHED;
}

static const struct sink_type *choose_type(const struct sink_config *config)
{
    const struct sink_type *other =
        config->type->stand_in ? config->type->stand_in(config->settings) : NULL;
    return other ? other : config->type;
}

enum attempt_outcome sink_attempt_run(struct sink_work *work, const struct sink_plan *plan,
                                      enum attempt_goal goal, struct error *error)
{
    struct cursor_state before = cursor_state(work->link.cursor);
    struct sink_setup setup = {.name = plan->config->name,
                               .settings = plan->config->settings,
                               .zone = plan->zone,
                               .spool_id = spool_id(work->spool),
                               .state_dir = work->state_dir,
                               .start = before.position,
                               .fresh = work->fresh,
                               .failures = work->failures,
                               .timeline = work->timeline,
                               .link = &work->link};
    struct attempt attempt = {
        .work = work, .plan = plan, .type = choose_type(plan->config), .commit_due = NEVER};
    if (goal == UNTIL_REPLAYED && !attempt.type->is_replaying)
        return ATTEMPT_REACHED_GOAL;
    attempt.sink = attempt.type->open(&setup, error);
    struct cursor_state after = cursor_state(work->link.cursor);
    tally_credit(&work->tally, after.passed - before.passed);
    if (!attempt.sink)
        return ATTEMPT_FAILED;
    attempt.flushed = attempt.offered = after.position;
    attempt.reader = spool_reader_new(work->spool, attempt.offered);

    enum attempt_outcome outcome = follow_spool(&attempt, goal, error);
    if (outcome != ATTEMPT_FAILED && !commit(&attempt, true, error))
        outcome = ATTEMPT_FAILED;

    if (work->fresh < attempt.furthest)
        work->fresh = attempt.furthest;
    spool_reader_free(attempt.reader);
    attempt.type->close(attempt.sink);
    tally_rewind(&work->tally);
    return outcome;
}
