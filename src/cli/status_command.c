#include "base/diag.h"
#include "cli/control_client.h"

enum { OPTION_JSON };

static const struct command_option options[] = {
    [OPTION_JSON] = {.name = "json", .help = "the same as one JSON object, with every sender"},
    {0},
};

static enum exit_status run(const struct invocation *invocation)
{
    struct configuration *configuration = command_skim_configuration(invocation);
    if (!configuration)
        return command_has_no_configuration(invocation) ? EXIT_FAILED : EXIT_USAGE;
    struct error error;
    enum exit_status status = control_client_ask(
        configuration->server.state_dir,
        invocation->options[OPTION_JSON] ? "status json" : "status", true, &error);
    if (*error.text)
        diag(DIAG_ERROR, "%s", error.text);
    configuration_free(configuration);
    return status;
}

const struct command status_command = {
    .name = "status",
    .summary = "Show the running server's inputs, senders, sinks and losses",
    .details = "It exits with 1 if the server is down, a sink is stuck, or reading has stopped.",
    .options = options,
    .run = run,
};
