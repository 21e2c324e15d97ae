#include <errno.h>

#include "base/diag.h"
#include "cli/control_client.h"

static enum exit_status run(const struct invocation *invocation)
{
    struct configuration *configuration = command_skim_configuration(invocation);
    if (!configuration)
        return EXIT_USAGE;
    struct error error;
    enum exit_status status =
        control_client_ask(configuration->server.state_dir, "reload", false, &error);
    configuration_free(configuration);
    if (error.code == ESRCH) {
        error_add_fix(&error, "a change of state-dir needs a restart");
        /* Prints the configuration's mistakes, since one of them may hide the right state-dir. */
        configuration_free(command_load_configuration(invocation));
    }
    if (*error.text)
        diag(DIAG_ERROR, "%s", error.text);
    return status;
}

const struct command reload_command = {
    .name = "reload",
    .summary = "Have the running server apply its configuration again",
    .details = "All of it is applied, or none: with a mistake, the server runs on as it was.",
    .options = (const struct command_option[]){{0}},
    .run = run,
};
