#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "cli/control_client.h"
#include "pipeline/record_batch.h"
#include "record/format/format.h"
#include "server/delivery.h"
#include "sink/runner/set_aside_file.h"

enum { OPTION_RESEND, OPTION_DISCARD, OPTION_FORMAT };

static const struct command_option options[] = {
    [OPTION_RESEND] = {.name = "resend", .help = "offer them to the sink again"},
    [OPTION_DISCARD] = {.name = "discard", .help = "delete them"},
    [OPTION_FORMAT] = {.name = "format",
                       .argument = "FORMAT",
                       .help = "a name or a template (default: text, with each reason)"},
    {0},
};

struct lister {
    struct parser *parser;
    const struct rule_list *rules;
    struct rule_scratch *scratch;
    struct record_batch batch;
    struct formatter *formatter;
    bool shows_reasons;
    struct buffer line;
};

static void print_entry(struct lister *lister, const struct aside_entry *entry)
{
    struct batch frames = {.body.rest = entry->run};
    if (!record_batch_next(&lister->batch, &frames, 0, lister->parser))
        return;
    /* The rules are applied, so that the record is shown as it would be resent. */
    const struct zone *zones[RECORD_BATCH_MOST];
    record_batch_find_zones(&lister->batch, zones);
    rule_list_apply(lister->rules, &lister->batch.records[0], zones[0], lister->scratch,
                    &lister->batch.memory);
    lister->line.length = 0;
    formatter_append(lister->formatter, &lister->batch.records[0], &lister->line);
    if (lister->shows_reasons) {
        buffer_append(&lister->line, SLICE("\n    reason: "));
        escape_text(&lister->line, entry->reason);
    }
    buffer_append_byte(&lister->line, '\n');
    fwrite(lister->line.data, 1, lister->line.length, stdout);
}

/* An entry that the server is writing looks damaged until it is whole. */
static enum aside_read read_patiently(struct aside_reader *reader, struct aside_entry *entry,
                                      struct error *error)
{
    int64_t deadline = clock_steady() + SECOND;
    enum aside_read read;
    while ((read = aside_file_read(reader, entry, error)) == ASIDE_READ_DAMAGED &&
           clock_steady() < deadline)
        usleep(10 * MILLISECOND);
    return read;
}

static bool print_file(const char *path, struct lister *lister, struct error *error)
{
    struct aside_reader reader = {.fd = open(path, O_RDONLY | O_CLOEXEC), .path = path};
    if (reader.fd < 0)
        return errno == ENOENT || files_explain(error, "read", path);
    struct aside_entry entry;
    enum aside_read read;
    while ((read = read_patiently(&reader, &entry, error)) == ASIDE_READ_ENTRY)
        print_entry(lister, &entry);
    close(reader.fd);
    buffer_free(&reader.bytes);
    if (read == ASIDE_READ_DAMAGED)
        error_set(error, "the rest of %s is damaged", path);
    return read == ASIDE_READ_END;
}

/* A sink that has left the configuration is known by its file. */
static bool check_sink(const struct configuration *configuration, const char *name,
                       const char *path, struct error *error)
{
    struct spelling spelling = spelling_of(slice_from_text(name));
    for (size_t i = 0; i < configuration->sink_count; i++) {
        if (strcmp(configuration->sinks[i].name, name) == 0)
            return true;
        spelling_offer(&spelling, configuration->sinks[i].name);
    }
    if (access(path, F_OK) == 0 || errno != ENOENT)
        return true;
    error_set(error, "there is no sink \"%s\"", name);
    spelling_advise(&spelling, error);
    return false;
}

static enum exit_status list(const struct invocation *invocation, const struct format *format)
{
    struct configuration *configuration = command_skim_configuration(invocation);
    if (!configuration)
        return EXIT_USAGE;
    char *folder = delivery_folder(configuration->server.state_dir);
    char *path = aside_file_path(folder, invocation->operands);
    struct lister lister = {
        .parser = parser_new(),
        .rules = &configuration->rules,
        .scratch = rule_scratch_new(),
        .formatter = formatter_new(format, (struct format_options){.zone = zone_local()}),
        .shows_reasons = !invocation->options[OPTION_FORMAT]};
    struct error error;
    bool done = check_sink(configuration, invocation->operands, path, &error) &&
                print_file(path, &lister, &error);
    if (!done)
        diag(DIAG_ERROR, "%s", error.text);
    buffer_free(&lister.line);
    record_batch_free(&lister.batch);
    formatter_free(lister.formatter);
    rule_scratch_free(lister.scratch);
    parser_free(lister.parser);
    free(path);
    free(folder);
    configuration_free(configuration);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation)
{
    char *const *given = invocation->options;
    if (!invocation->operands || strpbrk(invocation->operands, " /\n"))
        return command_usage_error(invocation->command, "name one sink");
    if (!!given[OPTION_RESEND] + !!given[OPTION_DISCARD] + !!given[OPTION_FORMAT] > 1)
        return command_usage_error(invocation->command,
                                   "give only one of --resend, --discard and --format");
    if (given[OPTION_RESEND] || given[OPTION_DISCARD]) {
        char *request = memory_printf("%s %s", given[OPTION_RESEND] ? "resend" : "discard",
                                      invocation->operands);
        enum exit_status status = control_client_run(invocation, request, false);
        free(request);
        return status;
    }
    struct error error;
    struct format *format =
        format_parse(given[OPTION_FORMAT] ? given[OPTION_FORMAT] : "text", &error);
    if (!format)
        return command_usage_error(invocation->command, "%s", error.text);
    enum exit_status status = list(invocation, format);
    format_free(format);
    return status;
}

const struct command refused_command = {
    .name = "refused",
    .summary = "Show, resend or discard the records that a sink has set aside",
    .operands = "SINK",
    .details =
        "A sink sets a record aside if its destination refuses it and takes others, or if a\n"
        "filter cannot decide on it. --resend and --discard need the server to be running.",
    .options = options,
    .run = run,
};
