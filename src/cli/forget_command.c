#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "cli/control_client.h"
#include "server/delivery.h"

static void ignore_change(void *context)
{
    (void)context;
}

/*
 * Root switches to the folder's owner, so that it leaves no file there that the server cannot use.
 */
static bool become_owner(const char *state_dir, struct error *error)
{
    struct stat status;
    return (stat(state_dir, &status) == 0 &&
            (geteuid() != 0 || (setegid(status.st_gid) == 0 && seteuid(status.st_uid) == 0))) ||
           files_explain(error, "use", state_dir);
}

static enum exit_status forget_with_no_server(const struct configuration *configuration,
                                              const char *name, struct error *error)
{
    *error = (struct error){0};
    struct spool *spool = become_owner(configuration->server.state_dir, error)
                              ? configuration_open_spool(configuration, ignore_change, NULL, error)
                              : NULL;
    if (!spool)
        return EXIT_FAILED;
    *error = (struct error){0};
    struct buffer answer = {0};
    bool done = delivery_forget(spool, configuration, name, &answer);
    spool_close(spool);
    fputs(buffer_text(&answer), done ? stdout : stderr);
    buffer_free(&answer);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *name = invocation->operands;
    if (!name || strpbrk(name, " \n"))
        return command_usage_error(invocation->command, "name one sink");
    struct configuration *configuration = command_skim_configuration(invocation);
    if (!configuration)
        return EXIT_USAGE;
    char *request = memory_printf("forget %s", name);
    struct error error;
    enum exit_status status =
        control_client_ask(configuration->server.state_dir, request, false, &error);
    if (error.code == ESRCH)
        status = forget_with_no_server(configuration, name, &error);
    if (*error.text)
        diag(DIAG_ERROR, "%s", error.text);
    free(request);
    configuration_free(configuration);
    return status;
}

const struct command forget_command = {
    .name = "forget",
    .summary = "Discard the backlog of a sink that has left the configuration",
    .operands = "SINK",
    .details = "Until then those records stay in the spool. The server may be running or not.",
    .options = (const struct command_option[]){{0}},
    .run = run,
};
