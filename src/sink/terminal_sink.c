/* Prints records on standard output. */
#include <stdlib.h>

#include "base/memory.h"
#include "config/setting_types.h"
#include "record/format.h"
#include "sink/sink.h"
#include "sink/standard_output.h"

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

struct terminal_sink {
    struct standard_output output;
    struct formatter *formatter;
    struct outbox outbox;
};

static bool wants_colour(const struct standard_output *output)
{
    const char *refusal = getenv("NO_COLOR");
    return output->kind == OUTPUT_TERMINAL && !(refusal && refusal[0]);
}

static void *terminal_open(const struct sink_setup *setup, struct error *error)
{
    const struct terminal_settings *settings = setup->settings;
    struct standard_output output;
    if (!standard_output_open(&output, error))
        return NULL;
    struct format_options options = {.zone = setup->zone, .colour = wants_colour(&output)};
    struct terminal_sink *sink = memory_zeroed(sizeof *sink);
    sink->output = output;
    sink->formatter = formatter_new(settings->format, options);
    sink->outbox.link = setup->link;
    /* A record that a full disk cut short comes again, and must start a line. */
    if (standard_output_is_torn())
        buffer_append_byte(&sink->outbox.bytes, '\n');
    return sink;
}

static bool terminal_write(void *self, const struct record *record, struct error *error)
{
    struct terminal_sink *sink = self;
    formatter_append(sink->formatter, record, &sink->outbox.bytes);
    buffer_append_byte(&sink->outbox.bytes, '\n');
    outbox_end_record(&sink->outbox, record->position);
    return !outbox_is_full(&sink->outbox) ||
           standard_output_drain(&sink->output, &sink->outbox, error);
}

static bool terminal_flush(void *self, uint64_t position, struct error *error)
{
    struct terminal_sink *sink = self;
    outbox_skip_to(&sink->outbox, position);
    return standard_output_drain(&sink->output, &sink->outbox, error);
}

static void terminal_close(void *self)
{
    struct terminal_sink *sink = self;
    outbox_free(&sink->outbox);
    formatter_free(sink->formatter);
    standard_output_close(&sink->output);
    free(sink);
}

const struct sink_type terminal_sink_type = {
    .name = "terminal",
    .settings = terminal_settings,
    .settings_size = sizeof(struct terminal_settings),
    .open = terminal_open,
    .write = terminal_write,
    .flush = terminal_flush,
    .close = terminal_close,
};
