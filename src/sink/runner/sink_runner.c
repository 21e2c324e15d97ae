#include "sink/runner/sink_runner.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "sink/runner/refusals.h"
#include "sink/runner/sink_attempt.h"

#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)

/* Records that arrived before a reload are delivered under the old settings, unless that takes
 * longer than this. So a sink that keeps up changes over at a known record, and a sink whose
 * address was wrong sends its backlog to the corrected one. */
#define TIME_FOR_OLD_SETTINGS (3 * SECOND)

enum { RETRIES_OF_EARLIER_PLAN = 3 };

struct assignment {
    STAILQ_ENTRY(assignment) link;
    struct sink_plan *plan;
    uint64_t position;
    int64_t deadline;
};

struct sink_runner {
    struct sink_work work;
    pthread_t thread;
    bool plan_is_saved;  /* the thread's own */
    uint64_t plan_since; /* likewise: the position at which the plan was assigned */

    struct monitor monitor; /* guards the rest */
    struct sink_plan *plan; /* changed by the thread alone */
    STAILQ_HEAD(, assignment) waiting;
    bool finishing;
    bool ended;
};

/* With the lock held. */
static void announce_assignments(struct sink_runner *runner)
{
    const struct assignment *next = STAILQ_FIRST(&runner->waiting);
    runner->work.switch_plan_at = next ? next->position : UINT64_MAX;
    bool differs = false;
    int64_t deadline = NEVER;
    for (; next; next = STAILQ_NEXT(next, link)) {
        differs = !sink_plan_equals(next->plan, runner->plan);
        deadline = differs && next->plan ? MIN(deadline, next->deadline) : NEVER;
    }
    runner->work.switch_plan_by = deadline;
    runner->work.link.superseded = differs;
}

/* With the lock held. */
static void take_assignment(struct sink_runner *runner)
{
    struct assignment *next = STAILQ_FIRST(&runner->waiting);
    STAILQ_REMOVE_HEAD(&runner->waiting, link);
    if (!sink_plan_equals(runner->plan, next->plan)) {
        runner->plan_is_saved = false;
        runner->work.search = (struct culprit_search){0};
        record_notes_drop_before(&runner->work.refused, UINT64_MAX);
    }
    sink_plan_free(runner->plan);
    runner->plan = next->plan;
    runner->plan_since = next->position;
    free(next);
    announce_assignments(runner);
}

/* A crash or a failure may have left bytes at the destination that only the plan in force then can
 * make again. So that plan is stored, and is followed until those bytes are accounted for. */
static bool finish_earlier_plan(struct sink_runner *runner, struct error *error)
{
    struct sink_work *work = &runner->work;
    const struct sink_plan *plan = runner->plan;
    if (runner->plan_is_saved || !work->state_dir)
        return true;
    struct sink_plan *earlier = NULL;
    if (!sink_plan_load(work->state_dir, plan->config.name, &earlier, error))
        return false;
    bool is_same = sink_plan_equals(earlier, plan);
    bool failed = earlier && !is_same && earlier->config.type->replays &&
                  sink_attempt_run(work, earlier, UNTIL_REPLAYED, error) == ATTEMPT_FAILED;
    sink_plan_free(earlier);
    if (work->link.cancelled)
        return error_set(error, "the server is stopping");
    /* The fault may pass, but it may also be why the settings were changed. */
    if (failed && work->failures < RETRIES_OF_EARLIER_PLAN)
        return false;
    if (failed)
        diag(DIAG_WARNING,
             "sink \"%s\" cannot finish under its earlier settings, and may repeat some records: "
             "%s",
             plan->config.name, error->text);

    if (!plan->config.type->replays)
        sink_plan_delete(work->state_dir, plan->config.name);
    else if (!is_same && !sink_plan_save(plan, work->state_dir, error))
        return false;
    runner->plan_is_saved = true;
    return true;
}

static enum attempt_outcome take_step(struct sink_runner *runner, struct error *error)
{
    struct sink_work *work = &runner->work;
    if (!finish_earlier_plan(runner, error))
        return ATTEMPT_FAILED;
    sink_work_pass_absence(work, runner->plan_since);
    if (work->search.wants_witness)
        return refusals_try_witness(work, runner->plan, error) ? ATTEMPT_REFUSED : ATTEMPT_FAILED;
    enum attempt_outcome outcome = sink_attempt_run(work, runner->plan, UNTIL_TOLD, error);
    /* Such a failure is most likely an outage, and each step of the search may last a whole
     * timeout. So the sink is shown as stuck at once. */
    if (outcome == ATTEMPT_REFUSED && error->code == SINK_PERHAPS_REFUSED && !work->failures) {
        sink_health_fail(&work->health, error);
        work->failures++;
    }
    return outcome;
}

static enum attempt_outcome make_attempt(struct sink_runner *runner)
{
    struct sink_work *work = &runner->work;
    struct error error;
    enum attempt_outcome outcome = take_step(runner, &error);
    if (outcome == ATTEMPT_FAILED && !work->link.cancelled && error.code != ECANCELED)
        sink_health_fail(&work->health, &error);
    if (outcome == ATTEMPT_FAILED) {
        work->failures++;
        timeline_watch_closely(work->timeline, 2 * LONGEST_PAUSE);
    }
    return outcome;
}

/* Call it with the lock held. New settings cut the pause short, and so does a stop, which allows
 * one last try. */
static void pause_after_failure(struct sink_runner *runner)
{
    unsigned doublings = runner->work.failures < 16 ? runner->work.failures - 1 : 16;
    int64_t pause = FIRST_PAUSE << doublings;
    int64_t deadline = clock_steady() + (pause < LONGEST_PAUSE ? pause : LONGEST_PAUSE);
    while (STAILQ_EMPTY(&runner->waiting) && !runner->finishing &&
           monitor_wait(&runner->monitor, deadline))
        continue;
    while (!STAILQ_EMPTY(&runner->waiting))
        take_assignment(runner);
}

/* With the lock held, which it drops for the attempt. Returns whether to go on. */
static bool run_once(struct sink_runner *runner)
{
    bool is_last_try = runner->finishing && STAILQ_EMPTY(&runner->waiting);
    if (!runner->plan) {
        if (!STAILQ_EMPTY(&runner->waiting))
            take_assignment(runner);
        else if (!runner->finishing)
            monitor_wait(&runner->monitor, NEVER);
        return !is_last_try;
    }
    monitor_unlock(&runner->monitor);
    enum attempt_outcome outcome = make_attempt(runner);
    monitor_lock(&runner->monitor);
    if (outcome == ATTEMPT_REACHED_GOAL)
        take_assignment(runner);
    if (outcome == ATTEMPT_FAILED && !is_last_try)
        pause_after_failure(runner);
    /* A search for a refused record can be slow, and other settings may be the cure. */
    while (outcome == ATTEMPT_REFUSED && runner->work.link.superseded)
        take_assignment(runner);
    return outcome == ATTEMPT_FAILED ? !is_last_try : outcome != ATTEMPT_FINISHED;
}

static void *run(void *argument)
{
    struct sink_runner *runner = argument;
    monitor_lock(&runner->monitor);
    while (!runner->work.link.cancelled && run_once(runner))
        continue;
    runner->ended = true;
    monitor_wake(&runner->monitor);
    monitor_unlock(&runner->monitor);
    return NULL;
}

static void free_parts(struct sink_runner *runner)
{
    while (!STAILQ_EMPTY(&runner->waiting))
        take_assignment(runner);
    sink_plan_free(runner->plan);
    monitor_destroy(&runner->monitor);
    sink_link_destroy(&runner->work.link);
    record_counts_destroy(&runner->work.counts);
    set_aside_close(runner->work.sources.aside);
    record_notes_drop_before(&runner->work.refused, UINT64_MAX);
    record_notes_drop_before(&runner->work.settled, UINT64_MAX);
    free(runner);
}

static void recall_set_aside(struct sink_work *work)
{
    struct buffer positions = {0};
    set_aside_take_repeatable(work->sources.aside, &positions);
    for (struct wire_reader reader = {.rest = buffer_slice(&positions)}; reader.rest.length;)
        record_notes_add(&work->settled, (struct record_note){.position = wire_take_u64(&reader),
                                                              .how = NOTED_ASIDE});
    buffer_free(&positions);
}

struct sink_runner *sink_runner_start(const struct sink_context *context, struct cursor *cursor,
                                      struct error *error)
{
    struct set_aside *aside = set_aside_open(context->spool, cursor, context->state_dir, error);
    if (!aside)
        return NULL;
    struct sink_runner *runner = memory_zeroed(sizeof *runner);
    struct sink_work *work = &runner->work;
    work->state_dir = context->state_dir;
    work->timeline = context->timeline;
    work->stall_watch = context->stall_watch;
    work->sources = (struct feed_sources){.spool = context->spool,
                                          .aside = aside,
                                          .pipeline = context->pipeline,
                                          .generations = context->generations,
                                          .cursor = cursor,
                                          .sink = cursor_name(cursor)};
    work->health = (struct sink_health){.cursor = cursor, .mutex = PTHREAD_MUTEX_INITIALIZER};
    record_counts_init(&work->counts, cursor, aside);
    work->switch_plan_at = UINT64_MAX;
    work->switch_plan_by = NEVER;
    work->fresh = spool_end(context->spool);
    recall_set_aside(work);
    monitor_init(&runner->monitor);
    STAILQ_INIT(&runner->waiting);
    if (sink_link_init(&work->link, cursor, &work->health, error) &&
        thread_start(&runner->thread, cursor_name(cursor), run, runner, error))
        return runner;
    free_parts(runner);
    return NULL;
}

static void hold_place(const struct sink_runner *runner, struct sink_plan *plan)
{
    if (plan && !plan->place && plan->config.type->hold_place)
        plan->place =
            plan->config.type->hold_place(plan->config.settings, runner->work.link.cursor);
}

/* With the lock held. Covers every plan that a removed sink has yet to finish. */
static void hold_places(const struct sink_runner *runner)
{
    hold_place(runner, runner->plan);
    for (const struct assignment *next = STAILQ_FIRST(&runner->waiting); next;
         next = STAILQ_NEXT(next, link))
        hold_place(runner, next->plan);
}

void sink_runner_assign(struct sink_runner *runner, struct sink_plan *plan, uint64_t position)
{
    struct assignment *assignment = memory_zeroed(sizeof *assignment);
    *assignment = (struct assignment){
        .plan = plan, .position = position, .deadline = clock_steady() + TIME_FOR_OLD_SETTINGS};
    monitor_lock(&runner->monitor);
    if (!plan)
        hold_places(runner);
    STAILQ_INSERT_TAIL(&runner->waiting, assignment, link);
    announce_assignments(runner);
    monitor_wake(&runner->monitor);
    monitor_unlock(&runner->monitor);
    spool_nudge_readers(runner->work.sources.spool);
}

struct sink_account sink_runner_account(struct sink_runner *runner)
{
    return record_counts_account(&runner->work.counts);
}

struct sink_condition sink_runner_condition(struct sink_runner *runner)
{
    return sink_health_condition(&runner->work.health);
}

bool sink_runner_watch(struct sink_runner *runner)
{
    struct sink_account account = record_counts_account(&runner->work.counts);
    sink_health_watch(&runner->work.health, account.position, account.backlog);
    return account.backlog || !runner->work.awaits_records;
}

struct set_aside *sink_runner_set_aside(struct sink_runner *runner)
{
    return runner->work.sources.aside;
}

void sink_runner_finish(struct sink_runner *runner)
{
    monitor_lock(&runner->monitor);
    runner->finishing = true;
    monitor_wake(&runner->monitor);
    monitor_unlock(&runner->monitor);
}

void sink_runner_cancel(struct sink_runner *runner)
{
    sink_link_cancel(&runner->work.link);
}

bool sink_runner_join(struct sink_runner *runner, int64_t deadline)
{
    monitor_lock(&runner->monitor);
    while (!runner->ended && monitor_wait(&runner->monitor, deadline))
        continue;
    bool ended = runner->ended;
    monitor_unlock(&runner->monitor);
    return ended;
}

void sink_runner_free(struct sink_runner *runner)
{
    pthread_join(runner->thread, NULL);
    free_parts(runner);
}
