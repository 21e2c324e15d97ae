/* What the control socket's requests do. */
#include "server/server_parts.h"

static bool show_status(void *context, const char *form, struct buffer *answer)
{
    struct status status = {0};
    survey_take(context, &status);
    if (strcmp(form, "json") == 0)
        status_write_json(&status, answer);
    else
        status_write_text(&status, answer);
    bool healthy = status_is_healthy(&status);
    status_release(&status);
    return healthy;
}

static bool reload(void *context, const char *argument, struct buffer *answer)
{
    (void)argument;
    const struct server *server = context;
    bool applied = reload_run(context, answer);
    if (applied)
        buffer_printf(answer, "reloaded %s\n", server->path);
    else
        buffer_printf(answer, "the reload failed, so the server runs on as it was\n");
    return applied;
}

static bool forget(void *context, const char *name, struct buffer *answer)
{
    const struct server *server = context;
    return delivery_forget(server->spool, server->configuration, name, answer);
}

static bool tail(void *context, const char *argument, int fd, struct error *error)
{
    struct server *server = context;
    return tails_add(&server->tails, fd, argument, error);
}

const struct control_command server_commands[] = {
    {.name = "status", .run = show_status},
    {.name = "reload", .changes = true, .run = reload},
    {.name = "forget", .changes = true, .run = forget},
    {.name = "tail", .adopt = tail},
    {0},
};
