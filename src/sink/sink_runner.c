#include "sink/sink_runner.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/memory.h"
#include "base/thread.h"
#include "record/parser.h"
#include "sink/sink_link.h"
#include "spool/spool_reader.h"

#define FIRST_PAUSE (100 * MILLISECOND)
#define LONGEST_PAUSE (5 * SECOND)

/* An earlier `final` sink. It took nothing from before it was made. */
struct stopper {
    const struct sink_config *config;
    uint64_t born;
};

struct sink_runner {
    const struct sink_config *config;
    struct spool *spool;
    const char *state_dir;
    struct stopper *stoppers;
    size_t stopper_count;
    struct sink_link link;
    _Atomic uint64_t taken;

    pthread_t thread;
    struct monitor monitor;
    bool ended;

    /* The rest belongs to the thread. */
    struct parser *parser;
    struct filter_scratch *scratch;
    uint64_t fresh;   /* see sink_setup */
    uint64_t counted; /* records before this are in `taken`, however often they are retried */
    uint64_t abandoned;
    struct diag_limit abandoned_limit;
    unsigned failures; /* since it last worked */
    int stuck_code;
    int64_t pause;
};

/* From one open of the sink to its close. */
struct attempt {
    void *sink;
    struct spool_reader *reader;
    uint64_t offered; /* every record before this has been written, or passed over */
    uint64_t flushed;
    int64_t commit_due;
};

static bool wants(struct sink_runner *runner, const struct record *record)
{
    if (sink_config_choose(runner->config, record, runner->scratch) != SINK_SELECTS)
        return false;
    for (size_t i = 0; i < runner->stopper_count; i++) {
        const struct stopper *stopper = &runner->stoppers[i];
        if (record->position >= stopper->born &&
            sink_config_choose(stopper->config, record, runner->scratch) == SINK_SELECTS)
            return false;
    }
    return true;
}

static void report_abandoned_searches(struct sink_runner *runner)
{
    uint64_t abandoned = filter_scratch_abandoned(runner->scratch);
    if (abandoned > runner->abandoned)
        diag_limited(&runner->abandoned_limit, DIAG_WARNING,
                     "sink \"%s\": a ~ pattern took too long on a record, and counts as not found "
                     "there; simplify the pattern",
                     runner->config->name);
    runner->abandoned = abandoned;
}

static bool write_batch(struct sink_runner *runner, const struct attempt *attempt,
                        struct batch *batch, struct error *error)
{
    bool (*write)(void *, const struct record *, struct error *) = runner->config->type->write;
    bool written = true;
    uint64_t taken = 0;
    struct origin origin;
    while (written && batch_next_run(batch, &origin)) {
        parser_set_origin(runner->parser, &origin);
        struct frame frame;
        uint64_t position;
        while (written && batch_next_frame(batch, &frame, &position)) {
            if (position < attempt->offered)
                continue;
            struct record record;
            parser_parse(runner->parser, frame, &record);
            record.position = position;
            if (!wants(runner, &record))
                continue;
            taken += position >= runner->counted;
            written = write(attempt->sink, &record, error);
        }
    }
    runner->taken += taken;
    report_abandoned_searches(runner);
    if (runner->counted < batch->next_position)
        runner->counted = batch->next_position;
    return written;
}

static bool flush(const struct sink_runner *runner, struct attempt *attempt, struct error *error)
{
    const struct sink_type *type = runner->config->type;
    if (attempt->flushed == attempt->offered || !type->flush)
        return true;
    attempt->flushed = attempt->offered;
    return type->flush(attempt->sink, attempt->offered, error);
}

static bool is_unconfirmed(const struct sink_runner *runner, const struct attempt *attempt)
{
    return cursor_position(runner->link.cursor) < attempt->offered;
}

static bool commit(const struct sink_runner *runner, struct attempt *attempt, bool wait,
                   struct error *error)
{
    const struct sink_type *type = runner->config->type;
    attempt->commit_due = NEVER;
    return flush(runner, attempt, error) &&
           (!type->commit || !is_unconfirmed(runner, attempt) ||
            type->commit(attempt->sink, attempt->offered, wait, error));
}

/* Opening proves little, so a sink counts as well again only once it confirms what it failed on. */
static void notice_recovery(struct sink_runner *runner, const struct attempt *attempt,
                            bool caught_up)
{
    uint64_t confirmed = cursor_position(runner->link.cursor);
    if (confirmed < runner->fresh && !(caught_up && confirmed >= attempt->offered))
        return;
    diag(DIAG_INFO, "sink \"%s\" has recovered", runner->config->name);
    runner->failures = 0;
    runner->pause = FIRST_PAUSE;
}

static bool commit_if_due(struct sink_runner *runner, struct attempt *attempt, bool hurry,
                          struct error *error)
{
    int64_t now = clock_steady();
    if ((hurry || now >= attempt->commit_due) && !commit(runner, attempt, false, error))
        return false;
    const struct sink_type *type = runner->config->type;
    if (attempt->commit_due == NEVER && is_unconfirmed(runner, attempt))
        attempt->commit_due = now + (type->commit ? type->commit_delay : SECOND);
    return true;
}

/* Returns true when there is nothing more to do, and false when the sink has failed. */
static bool follow_spool(struct sink_runner *runner, struct attempt *attempt, struct error *error)
{
    while (!runner->link.cancelled) {
        struct batch batch;
        enum spool_read read = spool_reader_next(attempt->reader, &batch, error);
        if (read == SPOOL_READ_FAILED ||
            (read == SPOOL_READ_BATCH && !write_batch(runner, attempt, &batch, error)))
            return false;
        attempt->offered = spool_reader_position(attempt->reader);
        if (read == SPOOL_READ_FINISHED)
            break;

        bool caught_up = read == SPOOL_READ_CAUGHT_UP;
        bool hurry = read == SPOOL_READ_SEGMENT_END && spool_is_crowded(runner->spool);
        if ((caught_up && !flush(runner, attempt, error)) ||
            !commit_if_due(runner, attempt, hurry, error))
            return false;
        if (runner->failures)
            notice_recovery(runner, attempt, caught_up);
        if (caught_up)
            spool_reader_wait(attempt->reader, attempt->commit_due);
    }
    return commit(runner, attempt, true, error);
}

static bool make_attempt(struct sink_runner *runner, struct error *error)
{
    const struct sink_config *config = runner->config;
    struct sink_setup setup = {.name = config->name,
                               .settings = config->settings,
                               .zone = zone_local(),
                               .spool_id = spool_id(runner->spool),
                               .state_dir = runner->state_dir,
                               .start = cursor_position(runner->link.cursor),
                               .fresh = runner->fresh,
                               .failures = runner->failures,
                               .link = &runner->link};
    struct attempt attempt = {.sink = config->type->open(&setup, error), .commit_due = NEVER};
    if (!attempt.sink)
        return false;
    attempt.flushed = attempt.offered = cursor_position(runner->link.cursor);
    attempt.reader = spool_reader_new(runner->spool, attempt.offered);

    bool done = follow_spool(runner, &attempt, error);

    if (runner->fresh < runner->counted)
        runner->fresh = runner->counted;
    spool_reader_free(attempt.reader);
    config->type->close(attempt.sink);
    return done;
}

static void report_failure(struct sink_runner *runner, const struct error *error)
{
    /* Again only for a new cause. */
    if (!runner->link.cancelled && (!runner->failures || runner->stuck_code != error->code))
        diag(DIAG_ERROR, "sink \"%s\" is stuck, and its records wait in the spool: %s",
             runner->config->name, error->text);
    runner->failures++;
    runner->stuck_code = error->code;
}

/* Returns whether to try again. A stop cuts the pause short, for one last try. */
static bool pause_before_retry(struct sink_runner *runner)
{
    bool was_finished = spool_wait_for_finish(runner->spool, 0);
    spool_wait_for_finish(runner->spool, clock_steady() + runner->pause);
    runner->pause = 2 * runner->pause < LONGEST_PAUSE ? 2 * runner->pause : LONGEST_PAUSE;
    return !was_finished && !runner->link.cancelled;
}

static void *run(void *argument)
{
    struct sink_runner *runner = argument;
    struct error error;
    while (!make_attempt(runner, &error)) {
        report_failure(runner, &error);
        if (!pause_before_retry(runner))
            break;
    }
    monitor_lock(&runner->monitor);
    runner->ended = true;
    monitor_wake(&runner->monitor);
    monitor_unlock(&runner->monitor);
    return NULL;
}

static void free_parts(struct sink_runner *runner)
{
    sink_link_destroy(&runner->link);
    monitor_destroy(&runner->monitor);
    filter_scratch_free(runner->scratch);
    parser_free(runner->parser);
    free(runner->stoppers);
    free(runner);
}

struct sink_runner *sink_runner_start(struct spool *spool, const struct route *routes, size_t index,
                                      const char *state_dir, struct error *error)
{
    struct sink_runner *runner = memory_zeroed(sizeof *runner);
    runner->config = routes[index].config;
    runner->spool = spool;
    runner->state_dir = state_dir;
    runner->stoppers = memory_resize(NULL, index, sizeof *runner->stoppers);
    for (const struct route *route = routes; route < routes + index; route++) {
        if (route->config->final)
            runner->stoppers[runner->stopper_count++] =
                (struct stopper){route->config, cursor_born(route->cursor)};
    }
    runner->parser = parser_new();
    runner->scratch = filter_scratch_new();
    runner->fresh = spool_end(spool);
    runner->pause = FIRST_PAUSE;
    monitor_init(&runner->monitor);
    if (sink_link_init(&runner->link, routes[index].cursor, error) &&
        thread_start(&runner->thread, runner->config->name, run, runner, error))
        return runner;
    free_parts(runner);
    return NULL;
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

void sink_runner_cancel(struct sink_runner *runner)
{
    sink_link_cancel(&runner->link);
}

uint64_t sink_runner_taken(const struct sink_runner *runner)
{
    return runner->taken;
}

void sink_runner_free(struct sink_runner *runner)
{
    if (!runner)
        return;
    pthread_join(runner->thread, NULL);
    free_parts(runner);
}
