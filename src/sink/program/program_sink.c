/* Gathers records into batches, and runs a command with each batch on its standard input. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "config/setting_types.h"
#include "record/format/format.h"
#include "sink/program/run.h"

#define FULL_BATCH MIB

/* How long a batch that is already overdue, as after an outage, waits for more of the backlog. */
#define BACKLOG_WAIT SECOND

struct program_settings {
    struct command command;
    struct format *format;
    int64_t wait;
    int64_t timeout;
};

static const struct setting program_settings[] = {
    {.key = "command",
     .type = &setting_command,
     .offset = offsetof(struct program_settings, command),
     .example = "lp -d alerts",
     .doc = "The program and its arguments, run with no shell. It reads the records, a line each, "
            "on standard input, and exits with 0 once they are delivered."},
    {.key = "format",
     .type = &setting_format,
     .offset = offsetof(struct program_settings, format),
     .initial = "text",
     .doc = "How each record is written."},
    {.key = "wait",
     .type = &setting_duration,
     .offset = offsetof(struct program_settings, wait),
     .initial = "1s",
     .max = DAY,
     .doc = "How long a record waits for others to share its run."},
    {.key = "timeout",
     .type = &setting_duration,
     .offset = offsetof(struct program_settings, timeout),
     .initial = "1m",
     .min = MILLISECOND,
     .max = DAY,
     .doc = "A run that takes longer is ended, and tried again."},
    {0},
};

struct program_sink {
    struct sink base;
    const struct program_settings *settings;
    struct sink_link *link;
    struct buffer batch;
    int64_t due; /* when the batch is to run, on the steady clock */
};

static bool program_probe(const void *untyped, struct error *error)
{
    const struct program_settings *settings = untyped;
    char *program = command_find_program(&settings->command, error);
    bool found = program != NULL;
    free(program);
    return found;
}

static bool program_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    (void)wait;
    struct program_sink *sink = CONTAINER_OF(self, struct program_sink, base);
    bool done =
        sink->batch.length == 0 || run_command(&sink->settings->command, buffer_slice(&sink->batch),
                                               sink->settings->timeout, sink->link, error);
    if (done)
        sink_confirm(sink->link, position);
    sink->batch.length = 0;
    return done;
}

/* The wait counts from the record's arrival, so that a retry does not wait all over again. */
static int64_t wait_left(const struct record *record, int64_t wait)
{
    int64_t left = record->received + wait - clock_wall();
    if (left < BACKLOG_WAIT)
        left = BACKLOG_WAIT;
    return left < wait ? left : wait;
}

static bool program_write(struct sink *self, const struct record *record, struct error *error)
{
    struct program_sink *sink = CONTAINER_OF(self, struct program_sink, base);
    if (sink->batch.length == 0) {
        int64_t wait = wait_left(record, sink->settings->wait);
        sink->due = clock_steady() + wait;
        sink_expect_delay(sink->link, wait);
    }
    sink_append_line(sink->link, record, &sink->batch);
    buffer_append_byte(&sink->batch, '\n');
    return sink->batch.length < FULL_BATCH ||
           program_commit(self, record->position + 1, true, error);
}

static bool program_flush(struct sink *self, uint64_t position, struct error *error)
{
    (void)error;
    const struct program_sink *sink = CONTAINER_OF(self, struct program_sink, base);
    if (sink->batch.length == 0)
        sink_confirm(sink->link, position);
    return true;
}

static int64_t program_commit_due(struct sink *self, int64_t since, bool frees_segment)
{
    (void)frees_segment;
    const struct program_sink *sink = CONTAINER_OF(self, struct program_sink, base);
    return sink->batch.length ? sink->due : since + SECOND;
}

static void program_close(struct sink *self)
{
    struct program_sink *sink = CONTAINER_OF(self, struct program_sink, base);
    buffer_free(&sink->batch);
    free(sink);
}

static const struct sink_ops program_ops = {
    .write = program_write,
    .flush = program_flush,
    .commit = program_commit,
    .commit_due = program_commit_due,
    .close = program_close,
};

static struct sink *program_open(const struct sink_setup *setup, struct error *error)
{
    (void)error;
    const struct program_settings *settings = setup->settings;
    struct program_sink *sink = memory_zeroed(sizeof *sink);
    sink->base.ops = &program_ops;
    sink->settings = settings;
    sink->link = setup->link;
    sink_use_format(setup->link, settings->format, (struct format_options){.zone = setup->zone});
    return &sink->base;
}

const struct sink_type program_sink_type = {
    .name = "program",
    .settings = program_settings,
    .settings_size = sizeof(struct program_settings),
    .probe = program_probe,
    .open = program_open,
};
