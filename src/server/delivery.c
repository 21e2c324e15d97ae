#include "server/delivery.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "sink/sink_runner.h"

#define TIME_TO_FINISH (3 * SECOND)

/* After that, for a last commit. */
#define TIME_TO_CLOSE (5 * SECOND)

struct delivery {
    struct spool *spool;
    char *state_dir;
    struct route *routes;
    struct sink_runner **runners;
    size_t count;
};

static void free_delivery(struct delivery *delivery)
{
    free(delivery->runners);
    free(delivery->routes);
    free(delivery->state_dir);
    free(delivery);
}

static bool prepare_sinks(const struct configuration *configuration, struct problems *problems)
{
    bool prepared = true;
    for (size_t i = 0; i < configuration->sink_count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        struct error error;
        if (sink->type->prepare && !sink->type->prepare(sink->settings, &error)) {
            problems_add(problems, sink->place, "sink \"%s\": %s", sink->name, error.text);
            prepared = false;
        }
    }
    return prepared;
}

struct delivery *delivery_prepare(const struct configuration *configuration, struct spool *spool,
                                  struct problems *problems)
{
    if (!prepare_sinks(configuration, problems))
        return NULL;
    struct delivery *delivery = memory_zeroed(sizeof *delivery);
    delivery->spool = spool;
    if (configuration->server.state_dir)
        delivery->state_dir = memory_printf("%s/sinks", configuration->server.state_dir);
    delivery->count = configuration->sink_count;
    delivery->routes = memory_zeroed(delivery->count * sizeof *delivery->routes);
    delivery->runners = memory_zeroed(delivery->count * sizeof(struct sink_runner *));

    for (size_t i = 0; i < delivery->count; i++) {
        const struct sink_config *sink = &configuration->sinks[i];
        struct error error;
        delivery->routes[i] = (struct route){sink, cursor_claim(spool, sink->name, &error)};
        if (!delivery->routes[i].cursor) {
            problems_add(problems, sink->place, "sink \"%s\": %s", sink->name, error.text);
            free_delivery(delivery);
            return NULL;
        }
    }
    return delivery;
}

bool delivery_start(struct delivery *delivery, struct error *error)
{
    if (delivery->state_dir && !files_make_folders(delivery->state_dir, 0700, error))
        return false;
    cursors_retire_unclaimed(delivery->spool);
    for (size_t i = 0; i < delivery->count; i++) {
        delivery->runners[i] =
            sink_runner_start(delivery->spool, delivery->routes, i, delivery->state_dir, error);
        if (!delivery->runners[i])
            return false;
    }
    return true;
}

static bool join_all(const struct delivery *delivery, int64_t time_allowed)
{
    int64_t deadline = clock_steady() + time_allowed;
    bool joined = true;
    for (size_t i = 0; i < delivery->count && delivery->runners[i]; i++)
        joined &= sink_runner_join(delivery->runners[i], deadline);
    return joined;
}

static void report_outcome(const struct delivery *delivery, size_t index)
{
    const struct route *route = &delivery->routes[index];
    uint64_t backlog = cursor_backlog(route->cursor);
    if (backlog == 0)
        diag(DIAG_INFO, "sink \"%s\" took %" PRIu64 " records", route->config->name,
             sink_runner_taken(delivery->runners[index]));
    else
        diag(DIAG_WARNING, "sink \"%s\" is %" PRIu64 " records behind; %s", route->config->name,
             backlog,
             delivery->state_dir ? "they wait in the spool for the next start"
                                 : "they are lost, since the spool is temporary");
}

bool delivery_stop(struct delivery *delivery)
{
    if (!delivery)
        return true;
    spool_finish(delivery->spool);
    join_all(delivery, TIME_TO_FINISH);
    for (size_t i = 0; i < delivery->count && delivery->runners[i]; i++)
        sink_runner_cancel(delivery->runners[i]);
    bool joined = join_all(delivery, TIME_TO_CLOSE);

    for (size_t i = 0; i < delivery->count && delivery->runners[i]; i++) {
        report_outcome(delivery, i);
        if (joined)
            sink_runner_free(delivery->runners[i]);
    }
    if (joined)
        free_delivery(delivery);
    return joined;
}
