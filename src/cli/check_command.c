#include <stdio.h>

#include "base/diag.h"
#include "cli/command.h"
#include "server/preflight.h"

static void print_summary(const struct configuration *configuration)
{
    for (size_t i = 0; i < configuration->input_count; i++) {
        const struct input *input = &configuration->inputs[i];
        printf("  input %s:", input->name);
        for (size_t j = 0; j < input->listen.count; j++)
            printf(" %s", endpoint_format(&input->listen.items[j]).text);
        FOR_EACH_TEXT (pattern, &input->files.texts)
            printf(" %s", pattern);
        putchar('\n');
    }
    for (size_t i = 0; i < configuration->alert_count; i++)
        printf("  alert %s\n", configuration->alerts[i]->name);
    for (size_t i = 0; i < configuration->sink_count; i++)
        printf("  sink %s: %s\n", configuration->sinks[i].name, configuration->sinks[i].type->name);
    if (configuration->has_default_sink)
        diag(DIAG_WARNING,
             "there is no [sink], so records are only printed; add one to store them");
}

static enum exit_status run(const struct invocation *invocation)
{
    if (!command_load_libraries())
        return EXIT_FAILED;
    struct findings findings = {0};
    struct configuration *configuration = preflight_load(invocation->config_path, &findings);
    problems_report(&findings.mistakes);
    problems_warn(&findings.warnings);
    if (!configuration)
        return EXIT_USAGE;
    printf("%s is valid\n", invocation->config_path);
    print_summary(configuration);
    configuration_free(configuration);
    return EXIT_DONE;
}

const struct command check_command = {
    .name = "check",
    .summary = "Find whatever would stop a start",
    .details = "It reports every mistake as FILE:LINE, and takes no port and makes nothing.\n"
               "Where the outcome depends on who runs the server, or on systemd, it only warns.",
    .options = (const struct command_option[]){{0}},
    .run = run,
};
