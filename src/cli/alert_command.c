#include "cli/alert_try.h"
#include "cli/control_client.h"

/* The request's words are separated by tabs, since a value may hold spaces. */
static enum exit_status ask(const struct invocation *invocation, char *const *words)
{
    struct buffer request = {0};
    buffer_printf(&request, "alert-%s", words[0]);
    bool is_plain = true;
    for (size_t i = 1; words[i]; i++) {
        buffer_printf(&request, "%c%s", i == 1 ? ' ' : '\t', words[i]);
        is_plain = is_plain && !strpbrk(words[i], "\t\n");
    }
    enum exit_status status =
        is_plain
            ? control_client_run(invocation, buffer_text(&request), true)
            : command_usage_error(invocation->command, "a value cannot hold a tab or a newline");
    buffer_free(&request);
    return status;
}

static enum exit_status run(const struct invocation *invocation)
{
    char *const *words = invocation->operand_list;
    if (words[0] && strcmp(words[0], "try") == 0)
        return alert_try_run(invocation);
    for (size_t i = 0; alert_try_options[i].name; i++) {
        if (invocation->options[i])
            return command_usage_error(invocation->command, "--%s is only for try",
                                       alert_try_options[i].name);
    }
    if (!words[0])
        return control_client_run(invocation, "alert-list", true);
    if (strcmp(words[0], "test") == 0)
        return words[1] && !words[2] ? ask(invocation, words)
                                     : command_usage_error(invocation->command, "name one alert");
    if (strcmp(words[0], "forget") == 0)
        return words[1] && words[2]
                   ? ask(invocation, words)
                   : command_usage_error(invocation->command,
                                         "name an alert, and the value to forget, such as a host");
    return command_usage_error(invocation->command,
                               "unknown action \"%s\"; use try, test or forget", words[0]);
}

const struct command alert_command = {
    .name = "alert",
    .summary = "Show what is firing, try or test an alert, or forget a host",
    .operands = "[try NAME | test NAME | forget NAME VALUE...]",
    .details = "With no action, it lists the alerts and what is firing.\n"
               "try shows when an alert would have fired on the stored records.\n"
               "test sends a marked alert through the real sinks, and says which took it.\n"
               "forget drops the groups that have those values, such as a retired host.",
    .options = alert_try_options,
    .run = run,
};
