#include "server/delivery.h"

#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/loss.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "base/thread.h"
#include "logfile/reserved_paths.h"

#define TIME_TO_FINISH (3 * SECOND)

/* How long a sink that was cancelled after TIME_TO_FINISH has for its last commit. */
#define TIME_TO_CLOSE (5 * SECOND)

char *delivery_folder(const char *state_dir)
{
    return memory_printf("%s/sinks", state_dir);
}

bool delivery_init(struct delivery *delivery, struct spool *spool, const char *state_dir,
                   struct error *error)
{
    struct sink_context *shared = &delivery->shared;
    shared->spool = spool;
    shared->stall_watch = &delivery->stall_watch;
    shared->state_dir = state_dir ? delivery_folder(state_dir) : NULL;
    if (state_dir && !files_make_folders(shared->state_dir, 0700, error))
        return false;
    shared->generations = generations_open(spool, state_dir, error);
    shared->timeline = shared->generations ? timeline_open(state_dir, error) : NULL;
    if (shared->timeline)
        shared->pipeline = pipeline_new(spool, shared->generations, thread_cores_allowed(), error);
    delivery->thinner = shared->pipeline ? thinner_start(spool, shared->generations, error) : NULL;
    return delivery->thinner;
}

static bool watch_sinks(void *context)
{
    struct delivery *delivery = context;
    bool any_is_busy = false;
    for (size_t i = 0; i < delivery->count; i++) {
        if (delivery->sinks[i].type)
            any_is_busy |= sink_runner_watch(delivery->sinks[i].runner);
    }
    return any_is_busy;
}

void delivery_watch(struct delivery *delivery, struct reactor *reactor)
{
    stall_watch_start(&delivery->stall_watch, reactor, watch_sinks, delivery);
}

struct running_sink *delivery_find(const struct delivery *delivery, const struct cursor *cursor)
{
    for (size_t i = 0; i < delivery->count; i++) {
        if (delivery->sinks[i].cursor == cursor)
            return &delivery->sinks[i];
    }
    return NULL;
}

static struct running_sink *claim_sink(struct delivery *delivery, const char *name,
                                       struct error *error)
{
    struct cursor *cursor = cursor_claim(delivery->shared.spool, name, error);
    struct running_sink *known = cursor ? delivery_find(delivery, cursor) : NULL;
    if (!cursor || known)
        return known;
    struct sink_runner *runner = sink_runner_start(&delivery->shared, cursor, error);
    if (!runner)
        return NULL;
    delivery->sinks = memory_resize(delivery->sinks, delivery->count + 1, sizeof *delivery->sinks);
    delivery->sinks[delivery->count] = (struct running_sink){.cursor = cursor, .runner = runner};
    return &delivery->sinks[delivery->count++];
}

static bool propose_sink(struct delivery *delivery, const struct sink_config *sink,
                         struct buffer *routes, struct error *error)
{
    if (sink->missing_secret)
        return error_set(error, "%s", sink->missing_secret);
    if (sink->type->probe && !sink->type->probe(sink->settings, error))
        return false;
    if (sink->type->prepare)
        (void)sink->type->prepare(sink->settings, error);
    struct running_sink *running = claim_sink(delivery, sink->name, error);
    if (!running)
        return false;
    routing_store_route(routes, sink->section, sink->final, cursor_state(running->cursor).born);
    running->proposed = sink_plan_make(sink, error);
    return running->proposed;
}

bool delivery_propose(struct delivery *delivery, const struct configuration *configuration,
                      struct problems *problems)
{
    bool sound = true;
    routing_store_rules(&delivery->proposed_routes, &configuration->ini);
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        struct error error;
        if (!propose_sink(delivery, sink, &delivery->proposed_routes, &error)) {
            problems_add(problems, sink->section->place, "sink \"%s\": %s", sink->name, error.text);
            sound = false;
        }
    }
    return sound;
}

bool delivery_store(struct delivery *delivery, const struct configuration *configuration,
                    struct problems *problems)
{
    struct error error;
    struct routing *routing = routing_load(buffer_slice(&delivery->proposed_routes), &error);
    bool stored = routing && generations_add(delivery->shared.generations, routing, &error);
    routing_release(routing);
    if (!stored)
        problems_add(problems, configuration->sinks[0].section->place, "%s", error.text);
    return stored;
}

/*
 * Warns of the records that a removed sink has set aside, since `status` shows such a sink only
 * while it has a backlog.
 */
static void mention_set_aside(const struct delivery *delivery, const char *name)
{
    const char *folder = delivery->shared.state_dir;
    char *path = folder ? aside_file_path(folder, name) : NULL;
    if (path && access(path, F_OK) == 0)
        diag(DIAG_WARNING,
             "sink \"%s\" has left the configuration with records set aside, which `logpond "
             "refused %s` shows; put it back to resend or discard them",
             name, name);
    free(path);
}

static void retire_if_unused(const struct delivery *delivery, struct cursor *cursor, bool announce)
{
    const struct running_sink *running = delivery_find(delivery, cursor);
    if (running && running->type)
        return;
    cursor_retire(cursor);
    if (announce)
        mention_set_aside(delivery, cursor_name(cursor));
    uint64_t backlog = cursor_state(cursor).backlog;
    bool is_finishing = running && !sink_runner_condition(running->runner).stuck;
    if (announce && backlog && !is_finishing)
        diag(DIAG_WARNING,
             "sink \"%s\" has left the configuration with %" PRIu64
             " record%s waiting in the spool; put it back to deliver that backlog, or run "
             "`logpond forget %s` to let it go",
             cursor_name(cursor), backlog, spelling_plural(backlog), cursor_name(cursor));
}

static void reserve_paths(const struct delivery *delivery)
{
    struct buffer paths = {0};
    for (size_t i = 0; i < delivery->count; i++) {
        const struct sink_plan *plan = delivery->sinks[i].proposed;
        if (plan)
            sink_claims_list_paths(&plan->config.claims, &paths);
    }
    reserved_paths_replace(paths);
}

void delivery_adopt(struct delivery *delivery)
{
    buffer_free(&delivery->proposed_routes);
    reserve_paths(delivery);
    uint64_t position = spool_end(delivery->shared.spool);
    /* A removed sink must hold its place before its successor opens. */
    for (size_t i = 0; i < delivery->count; i++) {
        if (delivery->sinks[i].type && !delivery->sinks[i].proposed)
            sink_runner_assign(delivery->sinks[i].runner, NULL, position);
    }
    for (size_t i = 0; i < delivery->count; i++) {
        struct running_sink *running = &delivery->sinks[i];
        struct sink_plan *plan = running->proposed;
        running->type = plan ? plan->config.type->name : NULL;
        running->proposed = NULL;
        cursor_allow_skipping(running->cursor, plan && plan->config.when_full == WHEN_FULL_SKIP);
        if (plan)
            sink_runner_assign(running->runner, plan, position);
    }
    for (struct cursor *cursor = NULL;
         (cursor = cursor_next_of_sink(delivery->shared.spool, cursor));)
        retire_if_unused(delivery, cursor, true);
    stall_watch_wake(&delivery->stall_watch);
}

void delivery_reject(struct delivery *delivery)
{
    buffer_free(&delivery->proposed_routes);
    bool has_run = false;
    for (size_t i = 0; i < delivery->count; i++) {
        sink_plan_free(delivery->sinks[i].proposed);
        delivery->sinks[i].proposed = NULL;
        has_run |= delivery->sinks[i].type != NULL;
    }
    /*
     * If no sink runs yet, it is the start that failed, and the cursors are left as they are for
     * the next start.
     */
    for (struct cursor *cursor = NULL;
         has_run && (cursor = cursor_next_of_sink(delivery->shared.spool, cursor));)
        retire_if_unused(delivery, cursor, false);
}

bool delivery_forget(struct spool *spool, const struct configuration *configuration,
                     const char *name, struct buffer *answer)
{
    for (size_t i = 0; i < configuration->sink_count; i++) {
        if (strcmp(configuration->sinks[i].name, name) == 0) {
            buffer_printf(answer,
                          "sink \"%s\" is in use; take it out of the configuration and "
                          "reload first\n",
                          name);
            return false;
        }
    }
    for (struct cursor *cursor = NULL; (cursor = cursor_next_of_sink(spool, cursor));) {
        if (strcmp(cursor_name(cursor), name) == 0 && cursor_state(cursor).backlog) {
            uint64_t count = cursor_forget(cursor);
            loss_add(LOSS_FORGOTTEN, count);
            buffer_printf(answer,
                          "discarded the %" PRIu64 " record%s that waited for sink \"%s\"\n", count,
                          spelling_plural(count), name);
            return true;
        }
    }
    buffer_printf(answer, "no removed sink of that name has a backlog; see `logpond status`\n");
    return false;
}

/* The records that a sink in the configuration has set aside. */
static struct set_aside *find_set_aside(const struct delivery *delivery, const char *name,
                                        struct buffer *answer)
{
    for (size_t i = 0; i < delivery->count; i++) {
        const struct running_sink *running = &delivery->sinks[i];
        if (running->type && strcmp(cursor_name(running->cursor), name) == 0)
            return sink_runner_set_aside(running->runner);
    }
    buffer_printf(answer, "the server has no sink of that name; see `logpond status`\n");
    return NULL;
}

bool delivery_resend(struct delivery *delivery, const char *name, struct buffer *answer)
{
    struct set_aside *aside = find_set_aside(delivery, name, answer);
    uint64_t count = 0;
    struct error error;
    bool done = aside && set_aside_resend(aside, &count, &error);
    if (done)
        buffer_printf(answer, "sink \"%s\" is offered %" PRIu64 " record%s again\n", name, count,
                      spelling_plural(count));
    else if (aside)
        buffer_printf(answer, "%s\n", error.text);
    return done;
}

bool delivery_discard(struct delivery *delivery, const char *name, struct buffer *answer)
{
    struct set_aside *aside = find_set_aside(delivery, name, answer);
    uint64_t count = 0;
    struct error error;
    bool done = aside && set_aside_discard(aside, &count, &error);
    if (done) {
        loss_add(LOSS_FORGOTTEN, count);
        buffer_printf(answer, "discarded the %" PRIu64 " record%s that sink \"%s\" had set aside\n",
                      count, spelling_plural(count), name);
    } else if (aside) {
        buffer_printf(answer, "%s\n", error.text);
    }
    return done;
}

static bool join_all(const struct delivery *delivery, int64_t time_allowed)
{
    int64_t deadline = clock_steady() + time_allowed;
    bool joined = true;
    for (size_t i = 0; i < delivery->count; i++)
        joined &= sink_runner_join(delivery->sinks[i].runner, deadline);
    return joined;
}

static void report_outcome(const struct delivery *delivery, const struct running_sink *running)
{
    const char *name = cursor_name(running->cursor);
    struct sink_account account = sink_runner_account(running->runner);
    if (account.backlog == 0)
        diag(DIAG_INFO, "sink \"%s\" took %" PRIu64 " record%s", name, account.delivered,
             spelling_plural(account.delivered));
    else
        diag(DIAG_WARNING, "sink \"%s\" is %" PRIu64 " record%s behind; %s", name, account.backlog,
             spelling_plural(account.backlog),
             delivery->shared.state_dir ? "the spool keeps that for the next start"
                                        : "that is lost, since the spool is temporary");
}

bool delivery_stop(struct delivery *delivery)
{
    stall_watch_stop(&delivery->stall_watch);
    if (delivery->shared.spool)
        spool_finish(delivery->shared.spool);
    for (size_t i = 0; i < delivery->count; i++)
        sink_runner_finish(delivery->sinks[i].runner);
    join_all(delivery, TIME_TO_FINISH);
    for (size_t i = 0; i < delivery->count; i++)
        sink_runner_cancel(delivery->sinks[i].runner);
    bool joined = join_all(delivery, TIME_TO_CLOSE);

    for (size_t i = 0; i < delivery->count; i++) {
        if (delivery->sinks[i].type)
            report_outcome(delivery, &delivery->sinks[i]);
    }
    if (!joined)
        return false;
    for (size_t i = 0; i < delivery->count; i++)
        sink_runner_free(delivery->sinks[i].runner);
    thinner_stop(delivery->thinner);
    pipeline_free(delivery->shared.pipeline);
    timeline_close(delivery->shared.timeline);
    generations_close(delivery->shared.generations);
    free(delivery->sinks);
    free(delivery->shared.state_dir);
    return true;
}
