#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/memory.h"
#include "input/stream/carry_over.h"
#include "server/conflicts.h"
#include "server/server_parts.h"
#include "server/service_manager.h"

static bool propose_alerts(struct server *server, const struct configuration *configuration,
                           struct problems *problems)
{
    struct error error;
    if (configuration->alert_count == 0 || alerter_prepare(server->alerter, &error))
        return true;
    problems_add(problems, (struct ini_place){server->path, 0}, "%s", error.text);
    return false;
}

bool reload_apply(struct server *server, const struct configuration *configuration,
                  struct problems *problems)
{
    alerter_pause(server->alerter);
    /* Every sink has its cursor before a record can arrive. */
    if (!delivery_propose(&server->delivery, configuration, problems) ||
        !listeners_propose(&server->listeners, configuration->inputs, configuration->input_count,
                           problems) ||
        !website_propose(server, configuration, problems) ||
        !propose_alerts(server, configuration, problems) ||
        !delivery_store(&server->delivery, configuration, problems)) {
        website_settle(server, false);
        listeners_reject(&server->listeners);
        delivery_reject(&server->delivery);
        alerter_resume(server->alerter);
        return false;
    }
    mask_settings_carry_counts(configuration->masks, server->configuration->masks);
    struct intake *intake;
    for (size_t i = 0; (intake = reactor_pool_intake(server->pool, i)); i++)
        intake_set_masks(intake, configuration->masks);
    spool_resize(server->spool, configuration->server.spool_size);
    delivery_adopt(&server->delivery);
    alerter_configure(server->alerter, configuration->alerts, configuration->alert_count);
    alerter_resume(server->alerter);
    troubles_watch(server);
    website_settle(server, true);
    listeners_adopt(&server->listeners);
    file_follower_configure(server->follower,
                            file_plan_new(configuration->inputs, configuration->input_count,
                                          conflicts_own_output(configuration)),
                            configuration->masks);
    return true;
}

static bool needs_no_restart(const struct server *server, const struct configuration *fresh,
                             struct problems *problems)
{
    const struct server_settings *old = &server->configuration->server;
    const char *changed[] = {strcmp(old->state_dir, fresh->server.state_dir) ? "state-dir" : NULL,
                             old->reactors != fresh->server.reactors ? "reactors" : NULL};
    for (size_t i = 0; i < COUNT_OF(changed); i++) {
        if (changed[i])
            problems_add(problems, configuration_place_of(fresh, changed[i], server->path),
                         "a change of %s needs a restart; restart logpond, or put it back",
                         changed[i]);
    }
    return problems->count == 0;
}

void reload_judge_connections(const struct server *server)
{
    struct intake *intake;
    for (size_t i = 0; (intake = reactor_pool_intake(server->pool, i)); i++) {
        for (struct source *source = NULL; (source = intake_next_source(intake, source));) {
            if (source->is_connection)
                carry_over_judge(source, &server->listeners);
        }
    }
}

static bool is_in_use(const struct server *server, const struct configuration *configuration)
{
    struct intake *intake;
    for (size_t i = 0; (intake = reactor_pool_intake(server->pool, i)); i++) {
        for (struct source *source = NULL; (source = intake_next_source(intake, source));) {
            if (source->input->senders == &configuration->senders)
                return true;
        }
    }
    return false;
}

static void replace_configuration(struct server *server, struct configuration *fresh)
{
    server->earlier =
        memory_resize(server->earlier, server->earlier_count + 1, sizeof(struct configuration *));
    server->earlier[server->earlier_count++] = server->configuration;
    server->configuration = fresh;
    reload_judge_connections(server);

    size_t kept = 0;
    for (size_t i = 0; i < server->earlier_count; i++) {
        if (is_in_use(server, server->earlier[i]))
            server->earlier[kept++] = server->earlier[i];
        else
            configuration_free(server->earlier[i]);
    }
    server->earlier_count = kept;
}

static enum control_outcome load_and_apply(struct server *server, struct problems *problems)
{
    struct configuration *fresh = configuration_load(server->path, problems);
    if (!fresh)
        return CONTROL_BAD_CONFIGURATION;
    bool applied = needs_no_restart(server, fresh, problems);
    if (applied) {
        reactor_pool_pause(server->pool);
        applied = reload_apply(server, fresh, problems);
        if (applied)
            replace_configuration(server, fresh);
        reactor_pool_resume(server->pool);
    }
    if (applied)
        reactor_pool_retry(server->pool); /* the spool may have grown */
    else
        configuration_free(fresh);
    return applied ? CONTROL_DONE : CONTROL_FAILED;
}

enum control_outcome reload_run(struct server *server, struct buffer *mistakes)
{
    service_manager_notify("RELOADING=1\nMONOTONIC_USEC=%" PRId64, clock_steady());
    struct problems problems = {0};
    enum control_outcome outcome = load_and_apply(server, &problems);
    problems_describe(&problems, mistakes);
    problems_free(&problems);
    diag_lines(buffer_slice(mistakes));
    certificate_list_review(&server->configuration->certificates);
    if (outcome == CONTROL_DONE)
        diag(DIAG_INFO, "reloaded %s", server->path);
    else
        diag(DIAG_ERROR, "the reload failed, so nothing has changed");
    service_manager_notify("READY=1");
    return outcome;
}
