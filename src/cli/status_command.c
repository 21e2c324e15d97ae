#include "cli/control_client.h"

enum { OPTION_JSON };

static const struct command_option options[] = {
    [OPTION_JSON] = {.name = "json", .help = "the same as one JSON object, with every sender"},
    {0},
};

static enum exit_status run(const struct invocation *invocation)
{
    const char *request = invocation->options[OPTION_JSON] ? "status json" : "status";
    return control_client_run(invocation, request, true);
}

const struct command status_command = {
    .name = "status",
    .summary = "Show the running server's inputs, senders, sinks and losses",
    .details = "It exits with 1 if the server is down, a sink is stuck, or reading has stopped.",
    .options = options,
    .run = run,
};
