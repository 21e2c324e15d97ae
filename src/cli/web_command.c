#include "cli/control_client.h"

enum { OPTION_TOKEN };

static const struct command_option options[] = {
    [OPTION_TOKEN] = {.name = "token", .help = "print only the token, for a program that needs it"},
    {0},
};

static enum exit_status run(const struct invocation *invocation)
{
    const char *request = invocation->options[OPTION_TOKEN] ? "web token" : "web";
    return control_client_run(invocation, request, false);
}

const struct command web_command = {
    .name = "web",
    .summary = "Print the address of the web page, with its token",
    .details = "Whoever has the address can read every record.",
    .options = options,
    .run = run,
};
