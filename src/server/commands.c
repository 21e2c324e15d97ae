/* What the control socket's requests do. */
#include <inttypes.h>

#include "server/server_parts.h"

static enum control_outcome show_status(void *context, const char *form, struct buffer *answer)
{
    struct status status = {0};
    survey_take(context, &status);
    if (strcmp(form, "json") == 0)
        status_write_json(&status, answer);
    else
        status_write_text(&status, answer);
    bool healthy = status_is_healthy(&status);
    status_release(&status);
    return healthy ? CONTROL_DONE : CONTROL_FAILED;
}

static enum control_outcome show_lag(void *context, const char *sink, struct buffer *answer)
{
    buffer_printf(answer, "%" PRId64 "\n", survey_behind_since(context, sink));
    return CONTROL_DONE;
}

static enum control_outcome reload(void *context, const char *argument, struct buffer *answer)
{
    (void)argument;
    const struct server *server = context;
    enum control_outcome outcome = reload_run(context, answer);
    if (outcome == CONTROL_DONE)
        buffer_printf(answer, "reloaded %s\n", server->path);
    else
        buffer_printf(answer, "the reload failed, so the server runs on as it was\n");
    return outcome;
}

static enum control_outcome forget(void *context, const char *name, struct buffer *answer)
{
    const struct server *server = context;
    return delivery_forget(server->spool, server->configuration, name, answer) ? CONTROL_DONE
                                                                               : CONTROL_FAILED;
}

static enum control_outcome resend(void *context, const char *name, struct buffer *answer)
{
    struct server *server = context;
    return delivery_resend(&server->delivery, name, answer) ? CONTROL_DONE : CONTROL_FAILED;
}

static enum control_outcome discard(void *context, const char *name, struct buffer *answer)
{
    struct server *server = context;
    return delivery_discard(&server->delivery, name, answer) ? CONTROL_DONE : CONTROL_FAILED;
}

static bool tail(void *context, const char *argument, int fd, struct error *error)
{
    struct server *server = context;
    return tails_add(&server->tails, fd, argument, error);
}

static enum control_outcome show_web(void *context, const char *form, struct buffer *answer)
{
    const struct server *server = context;
    bool serves = website_describe(server, strcmp(form, "token") != 0, answer);
    if (!serves)
        buffer_printf(answer,
                      "there is no web page; add these lines to %s, and run `logpond reload`:\n\n"
                      "[web]\nlisten = " WEB_USUAL_LISTEN,
                      server->path);
    buffer_append_byte(answer, '\n');
    return serves ? CONTROL_DONE : CONTROL_FAILED;
}

const struct control_command server_commands[] = {
    {.name = "status", .run = show_status},
    {.name = "behind-since", .run = show_lag},
    {.name = "reload", .changes = true, .run = reload},
    {.name = "forget", .changes = true, .run = forget},
    {.name = "resend", .changes = true, .run = resend},
    {.name = "discard", .changes = true, .run = discard},
    {.name = "alert-list", .run = alert_commands_list},
    {.name = "alert-forget", .changes = true, .run = alert_commands_forget},
    {.name = "alert-test", .changes = true, .adopt = alert_commands_test},
    {.name = "tail", .adopt = tail},
    {.name = "web", .run = show_web},
    {0},
};
