#include "server/delivery.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/loss.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "sink/reserved_paths.h"

#define TIME_TO_FINISH (3 * SECOND)

/* After that, for a last commit. */
#define TIME_TO_CLOSE (5 * SECOND)

bool delivery_init(struct delivery *delivery, struct spool *spool, const char *state_dir,
                   struct error *error)
{
    delivery->spool = spool;
    delivery->timeline = timeline_open(state_dir, error);
    delivery->thinner = delivery->timeline ? thinner_start(spool, error) : NULL;
    if (!delivery->thinner || !state_dir)
        return delivery->thinner;
    delivery->state_dir = memory_printf("%s/sinks", state_dir);
    return files_make_folders(delivery->state_dir, 0700, error);
}

struct outlet *delivery_find(const struct delivery *delivery, const struct cursor *cursor)
{
    for (size_t i = 0; i < delivery->count; i++) {
        if (delivery->outlets[i].cursor == cursor)
            return &delivery->outlets[i];
    }
    return NULL;
}

static struct outlet *claim_outlet(struct delivery *delivery, const char *name, struct error *error)
{
    struct cursor *cursor = cursor_claim(delivery->spool, name, error);
    struct outlet *known = cursor ? delivery_find(delivery, cursor) : NULL;
    if (!cursor || known)
        return known;
    struct sink_runner *runner =
        sink_runner_start(delivery->spool, cursor, delivery->state_dir, delivery->timeline, error);
    if (!runner)
        return NULL;
    delivery->outlets =
        memory_resize(delivery->outlets, delivery->count + 1, sizeof *delivery->outlets);
    delivery->outlets[delivery->count] = (struct outlet){.cursor = cursor, .runner = runner};
    return &delivery->outlets[delivery->count++];
}

static bool propose_sink(struct delivery *delivery, struct route *routes, size_t index,
                         struct error *error)
{
    const struct sink_config *sink = routes[index].config;
    if (sink->missing_secret)
        return error_set(error, "%s", sink->missing_secret);
    if (sink->type->probe && !sink->type->probe(sink->settings, error))
        return false;
    if (sink->type->prepare && !sink->type->prepare(sink->settings, error))
        return false;
    struct outlet *outlet = claim_outlet(delivery, sink->name, error);
    if (!outlet)
        return false;
    routes[index].born = cursor_state(outlet->cursor).born;
    outlet->proposed = sink_plan_make(routes, index, error);
    outlet->proposed_copy = outlet->proposed ? sink_plan_make(routes, index, error) : NULL;
    return outlet->proposed_copy;
}

bool delivery_propose(struct delivery *delivery, const struct configuration *configuration,
                      struct problems *problems)
{
    struct route *routes = memory_zeroed(configuration->sink_count * sizeof *routes);
    bool sound = true;
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        routes[i].config = sink;
        struct error error;
        if (!propose_sink(delivery, routes, i, &error)) {
            problems_add(problems, sink->section->place, "sink \"%s\": %s", sink->name, error.text);
            sound = false;
        }
    }
    free(routes);
    return sound;
}

static void retire_if_unused(const struct delivery *delivery, struct cursor *cursor, bool announce)
{
    const struct outlet *outlet = delivery_find(delivery, cursor);
    if (outlet && outlet->type)
        return;
    cursor_retire(cursor);
    uint64_t backlog = cursor_state(cursor).backlog;
    bool is_finishing = outlet && !sink_runner_condition(outlet->runner).stuck;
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
        const struct sink_plan *plan = delivery->outlets[i].proposed;
        if (plan && plan->config->type->list_files)
            plan->config->type->list_files(plan->config->settings, &paths);
    }
    reserved_paths_replace(paths);
}

void delivery_adopt(struct delivery *delivery)
{
    reserve_paths(delivery);
    uint64_t position = spool_end(delivery->spool);
    for (size_t i = 0; i < delivery->count; i++) {
        struct outlet *outlet = &delivery->outlets[i];
        struct sink_plan *plan = outlet->proposed;
        bool was_running = outlet->type;
        outlet->type = plan ? plan->config->type->name : NULL;
        thinner_assign(delivery->thinner, outlet->cursor, outlet->proposed_copy);
        outlet->proposed = outlet->proposed_copy = NULL;
        cursor_allow_skipping(outlet->cursor, plan && plan->config->when_full == WHEN_FULL_SKIP);
        if (plan || was_running)
            sink_runner_assign(outlet->runner, plan, position);
    }
    for (struct cursor *cursor = NULL; (cursor = cursor_next(delivery->spool, cursor));)
        retire_if_unused(delivery, cursor, true);
}

void delivery_reject(struct delivery *delivery)
{
    bool has_run = false;
    for (size_t i = 0; i < delivery->count; i++) {
        sink_plan_free(delivery->outlets[i].proposed);
        sink_plan_free(delivery->outlets[i].proposed_copy);
        delivery->outlets[i].proposed = delivery->outlets[i].proposed_copy = NULL;
        has_run |= delivery->outlets[i].type != NULL;
    }
    /* A start that fails leaves the cursors as they are, for the next. */
    for (struct cursor *cursor = NULL; has_run && (cursor = cursor_next(delivery->spool, cursor));)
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
    for (struct cursor *cursor = NULL; (cursor = cursor_next(spool, cursor));) {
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

static bool join_all(const struct delivery *delivery, int64_t time_allowed)
{
    int64_t deadline = clock_steady() + time_allowed;
    bool joined = true;
    for (size_t i = 0; i < delivery->count; i++)
        joined &= sink_runner_join(delivery->outlets[i].runner, deadline);
    return joined;
}

static void report_outcome(const struct delivery *delivery, const struct outlet *outlet)
{
    const char *name = cursor_name(outlet->cursor);
    struct sink_account account = sink_runner_account(outlet->runner);
    if (account.backlog == 0)
        diag(DIAG_INFO, "sink \"%s\" took %" PRIu64 " record%s", name, account.delivered,
             spelling_plural(account.delivered));
    else
        diag(DIAG_WARNING, "sink \"%s\" is %" PRIu64 " record%s behind; %s", name, account.backlog,
             spelling_plural(account.backlog),
             delivery->state_dir ? "the spool keeps that for the next start"
                                 : "that is lost, since the spool is temporary");
}

bool delivery_stop(struct delivery *delivery)
{
    if (delivery->spool)
        spool_finish(delivery->spool);
    for (size_t i = 0; i < delivery->count; i++)
        sink_runner_finish(delivery->outlets[i].runner);
    join_all(delivery, TIME_TO_FINISH);
    for (size_t i = 0; i < delivery->count; i++)
        sink_runner_cancel(delivery->outlets[i].runner);
    bool joined = join_all(delivery, TIME_TO_CLOSE);

    for (size_t i = 0; i < delivery->count; i++) {
        if (delivery->outlets[i].type)
            report_outcome(delivery, &delivery->outlets[i]);
    }
    if (!joined)
        return false;
    for (size_t i = 0; i < delivery->count; i++)
        sink_runner_free(delivery->outlets[i].runner);
    thinner_stop(delivery->thinner);
    timeline_close(delivery->timeline);
    free(delivery->outlets);
    free(delivery->state_dir);
    return true;
}
