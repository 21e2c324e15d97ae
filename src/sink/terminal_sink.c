/* Prints records on standard output. */
#include <unistd.h>

#include "config/setting_types.h"
#include "sink/line_output.h"

struct terminal_settings {
    struct format *format;
};

static const struct setting terminal_settings[] = {
    {.key = "format",
     .type = &setting_format,
     .offset = offsetof(struct terminal_settings, format),
     .initial = "pretty",
     .doc = "How a record is printed: a format's name, or a template."},
    {0},
};

static struct sink *terminal_open(const struct sink_setup *setup, struct error *error)
{
    const struct terminal_settings *settings = setup->settings;
    return line_output_open_standard(STDOUT_FILENO, settings->format, setup, error);
}

const struct sink_type terminal_sink_type = {
    .name = "terminal",
    .settings = terminal_settings,
    .settings_size = sizeof(struct terminal_settings),
    .open = terminal_open,
};
