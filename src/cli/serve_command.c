#include "base/diag.h"
#include "base/memory.h"
#include "cli/command.h"
#include "server/server.h"

enum { OPTION_LISTEN, OPTION_SHOW_TOKEN };

static const struct command_option options[] = {
    [OPTION_LISTEN] = {.name = "listen",
                       .argument = "URL",
                       .help = "read no file: listen here, and print the records",
                       .repeats = true},
    [OPTION_SHOW_TOKEN] = {.name = "show-token",
                           .help = "print the address of the web page with its token"},
    {0},
};

static struct configuration *configure(const struct invocation *invocation)
{
    const char *urls = invocation->options[OPTION_LISTEN];
    if (!urls && command_has_no_configuration(invocation))
        diag(DIAG_INFO, "there is no %s, so records are printed and not stored",
             invocation->config_path);
    if (!urls)
        return command_load_or_default(invocation);
    struct problems problems = {0};
    struct configuration *configuration = configuration_for_urls(urls, &problems);
    problems_report(&problems);
    return configuration;
}

static enum exit_status run(const struct invocation *invocation)
{
    if (invocation->options[OPTION_LISTEN] && invocation->config_source == CONFIG_FROM_OPTION)
        return command_usage_error(invocation->command,
                                   "--listen reads no file; leave out it or --config");
    if (!command_load_libraries())
        return EXIT_FAILED;
    struct configuration *configuration = configure(invocation);
    if (!configuration)
        return EXIT_USAGE;
    memory_tune();
    diag_never_stall();
    bool served =
        server_run(configuration, configuration->server.state_dir ? invocation->config_path : NULL,
                   invocation->options[OPTION_SHOW_TOKEN]);
    return served ? EXIT_DONE : EXIT_FAILED;
}

const struct command serve_command = {
    .name = "serve",
    .summary = "Run the server in the foreground",
    .details = "With no configuration at all, it prints what arrives on " DEFAULT_LISTEN ".",
    .options = options,
    .run = run,
};
