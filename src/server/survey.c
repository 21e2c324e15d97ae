/* Gathers the status from all the server's parts. */
#include "base/clock.h"
#include "base/memory.h"
#include "server/server_parts.h"
#include "spool/spool_reader.h"

/* A healthy sink stores a record within a second. */
#define USUAL_LAG (2 * SECOND)

static void survey_intake(const struct intake *intake, struct status *status)
{
    struct activity *activity = &status->activity;
    activity_merge(activity, intake_activity(intake));
    for (struct source *source = NULL; (source = intake_next_source(intake, source));) {
        if (!source->is_connection)
            continue;
        traffic_table_entry(&activity->inputs, slice_from_text(source->input->name))->connections++;
        traffic_table_entry(&activity->senders, slice_from_text(source->peer))->connections++;
    }
    uint64_t held = 0;
    const char *holdup = intake_holdup(intake, &held);
    status->held += held;
    if (holdup)
        error_set(&status->holdup, "%s", holdup);
}

static void survey_follower(const struct file_follower *follower, struct status *status)
{
    activity_merge(&status->activity, file_follower_activity(follower));
    uint64_t held = 0;
    const char *holdup = file_follower_holdup(follower, &held);
    status->held += held;
    if (holdup)
        error_set(&status->holdup, "%s", holdup);
}

static void survey_inputs(const struct server *server, struct status *status)
{
    const struct traffic_table *table = &status->activity.inputs;
    status->inputs = memory_resize(NULL, table->names.count, sizeof *status->inputs);
    const struct configuration *configuration = server->configuration;
    size_t removed = configuration->input_count;
    const struct traffic *traffic;
    TAILQ_FOREACH (traffic, &table->by_age, link) {
        const struct input *input = NULL;
        for (size_t i = 0; i < configuration->input_count; i++) {
            if (strcmp(configuration->inputs[i].name, traffic->name) == 0)
                input = &configuration->inputs[i];
        }
        struct buffer urls = {0};
        for (size_t i = 0; input && i < server->listeners.count; i++) {
            const struct listener *listener = &server->listeners.items[i];
            if (listener->input == input)
                buffer_printf(&urls, "%s%s", urls.length ? " " : "",
                              endpoint_format(&listener->endpoint).text);
        }
        buffer_text(&urls);
        size_t place = input ? (size_t)(input - configuration->inputs) : removed++;
        status->inputs[place] =
            (struct input_status){.name = traffic->name, .listen = urls.data, .traffic = traffic};
        if (input && input->files.texts.length) {
            status->inputs[place].patterns = &input->files.texts;
            status->inputs[place].progress = file_follower_progress(server->follower, input->name);
        }
        status->received += traffic->records;
    }
    status->input_count = removed;
}

static void survey_sink(const struct server *server, struct cursor *cursor, struct status *status)
{
    const struct running_sink *running = delivery_find(&server->delivery, cursor);
    struct cursor_state state = cursor_state(cursor);
    struct sink_status sink = {.name = cursor_name(cursor),
                               .account = {.offered = state.backlog,
                                           .backlog = state.backlog,
                                           .position = state.position,
                                           .backlog_from = state.position}};
    if (running) {
        sink.type = running->type;
        sink.account = sink_runner_account(running->runner);
        sink.condition = sink_runner_condition(running->runner);
    }
    if (!sink.type && sink.account.backlog == 0)
        return;
    status->sinks = memory_resize(status->sinks, status->sink_count + 1, sizeof *status->sinks);
    status->sinks[status->sink_count++] = sink;
}

static void survey_rules(const struct server *server, struct status *status)
{
    const struct rule_list *rules = &server->configuration->rules;
    struct rule_counts *counts = generations_rule_counts(server->delivery.shared.generations);
    status->rules = memory_resize(NULL, rules->count, sizeof *status->rules);
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule_count *count = rule_counts_find(counts, rules->items[i].name);
        status->rules[status->rule_count++] =
            (struct rule_status){rules->items[i].name, count->matched, count->undecided};
    }
}

static void survey_alerts(const struct server *server, struct status *status)
{
    status->alert_count = server->configuration->alert_count;
    status->alerts = memory_resize(NULL, status->alert_count, sizeof *status->alerts);
    for (size_t i = 0; i < status->alert_count; i++)
        status->alerts[i] =
            alert_status_take(server->configuration->alerts[i], alerter_watch(server->alerter, i));
}

static int64_t oldest_waiting(const struct server *server, struct sink_account account)
{
    return account.backlog ? spool_time_at(server->spool, account.backlog_from) : 0;
}

int64_t survey_behind_since(const struct server *server, const char *sink)
{
    for (size_t i = 0; i < server->delivery.count; i++) {
        const struct running_sink *running = &server->delivery.sinks[i];
        if (strcmp(cursor_name(running->cursor), sink) != 0)
            continue;
        int64_t oldest = oldest_waiting(server, sink_runner_account(running->runner));
        if (oldest &&
            (clock_wall() - oldest > USUAL_LAG || sink_runner_condition(running->runner).stuck))
            return oldest;
    }
    return NEVER;
}

void survey_take(struct server *server, struct status *status)
{
    const struct configuration *configuration = server->configuration;
    for (size_t i = 0; i < configuration->input_count; i++)
        traffic_table_entry(&status->activity.inputs,
                            slice_from_text(configuration->inputs[i].name));

    /* With nothing being read, the figures of inputs, spool and sinks agree. */
    alerter_pause(server->alerter);
    reactor_pool_pause(server->pool);
    struct intake *intake;
    for (size_t i = 0; (intake = reactor_pool_intake(server->pool, i)); i++)
        survey_intake(intake, status);
    file_follower_pause(server->follower);
    survey_follower(server->follower, status);
    status->spool = spool_usage(server->spool);
    for (size_t i = 0; i < server->delivery.count; i++)
        survey_sink(server, server->delivery.sinks[i].cursor, status);
    file_follower_resume(server->follower);
    reactor_pool_resume(server->pool);
    survey_alerts(server, status);
    alerter_resume(server->alerter);

    for (struct cursor *cursor = NULL; (cursor = cursor_next_of_sink(server->spool, cursor));) {
        if (!delivery_find(&server->delivery, cursor))
            survey_sink(server, cursor, status);
    }
    for (struct sink_status *sink = status->sinks; sink < status->sinks + status->sink_count;
         sink++)
        sink->oldest_waiting = oldest_waiting(server, sink->account);
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++)
        status->losses[cause] = loss_total(cause);
    survey_rules(server, status);
    survey_inputs(server, status);
    status_rank_senders(status);
    status->now = clock_wall();
    status->masks = configuration->masks;
    status->certificates = &configuration->certificates;
    certificate_list_review(status->certificates);
    status->warnings = notice_list_take();
    surge_watch_warn(reactor_pool_surges(server->pool), clock_steady(), &status->warnings);
    status_warn_of_limits(status);
    status->started = server->started;
    status->reactors = configuration_reactors(configuration);
}
