/* Reports the server's own problems to the alerter, repeatedly for as long as they last. */
#include "record/priority.h"
#include "server/server_parts.h"

#define INTERVAL (2 * SECOND)

static void report(struct alerter *alerter, const struct status *status)
{
    struct error text;
    for (size_t i = 0; i < status->sink_count; i++) {
        const struct sink_status *sink = &status->sinks[i];
        if (status_is_stuck(sink)) {
            error_set(&text, "sink \"%s\" is stuck: %.800s", sink->name,
                      sink->condition.last_error.text);
            alerter_report_trouble(alerter, SEVERITY_ERR, "sink_stuck", sink->name, text.text);
        }
        if (sink->account.held_aside) {
            error_set(&text, "sink \"%s\" has records set aside; see `logpond refused %s`",
                      sink->name, sink->name);
            alerter_report_trouble(alerter, SEVERITY_WARNING, "set_aside", sink->name, text.text);
        }
    }
    if (*status->holdup.text) {
        error_set(&text, "reading has stopped: %.800s", status->holdup.text);
        alerter_report_trouble(alerter, SEVERITY_ERR, "not_reading", "spool", text.text);
    }
    for (size_t i = 0; i < status->warnings.count; i++) {
        const struct notice *warning = &status->warnings.items[i];
        alerter_report_trouble(alerter, SEVERITY_WARNING, warning->kind,
                               *warning->subject ? warning->subject : "server", warning->text);
    }
}

static void look(void *context)
{
    struct server *server = context;
    if (!alerter_wants_troubles(server->alerter))
        return;
    struct status status = {0};
    survey_take(server, &status);
    alerter_pause(server->alerter);
    report(server->alerter, &status);
    alerter_resume(server->alerter);
    status_release(&status);
    reactor_set_timer(server->trouble_timer, INTERVAL);
}

void troubles_watch(struct server *server)
{
    if (!server->trouble_timer)
        server->trouble_timer = reactor_on_timer(server->reactor, look, server);
    reactor_set_timer(server->trouble_timer, INTERVAL);
}
