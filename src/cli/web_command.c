#include "base/diag.h"
#include "cli/control_client.h"

enum { OPTION_TOKEN };

static const struct command_option options[] = {
    [OPTION_TOKEN] = {.name = "token", .help = "print only the token, for a program that needs it"},
    {0},
};

static enum exit_status run(const struct invocation *invocation)
{
    struct configuration *configuration = command_skim_configuration(invocation);
    if (!configuration)
        return command_has_no_configuration(invocation) ? EXIT_FAILED : EXIT_USAGE;
    struct error error;
    enum exit_status status =
        control_client_ask(configuration->server.state_dir,
                           invocation->options[OPTION_TOKEN] ? "web token" : "web", false, &error);
    if (*error.text)
        diag(DIAG_ERROR, "%s", error.text);
    configuration_free(configuration);
    return status;
}

const struct command web_command = {
    .name = "web",
    .summary = "Print the address of the web page, with its token",
    .details = "Whoever has the address can read every record.",
    .options = options,
    .run = run,
};
