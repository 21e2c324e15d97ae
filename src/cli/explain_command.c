#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "cli/command.h"
#include "cli/explain_rules.h"
#include "input/stream/text_framing.h"
#include "pipeline/record_batch.h"
#include "pipeline/routing.h"
#include "record/priority.h"
#include "record/time/time_text.h"

enum { OPTION_PEER, OPTION_INPUT };

static const struct command_option options[] = {
    [OPTION_PEER] = {.name = "peer", .argument = "ADDR", .help = "the sender (default: 127.0.0.1)"},
    [OPTION_INPUT] = {.name = "input",
                      .argument = "NAME",
                      .help = "the input (default: the first)"},
    {0},
};

struct explainer {
    const struct configuration *configuration;
    const struct input *input;
    struct origin origin;
    bool allowed;
    struct routing *routing;
    struct parser *parser;
    struct filter_scratch *scratch;
    struct rule_scratch *rule_scratch;
    struct buffer out;
};

static void add_row(struct buffer *out, const char *prefix, struct slice name, struct slice value)
{
    if (value.length == 0)
        return;
    size_t start = out->length;
    buffer_printf(out, "%s", prefix);
    escape_text(out, name);
    do
        buffer_append_byte(out, ' ');
    while (out->length - start < sizeof "facility");
    escape_text(out, value);
    buffer_append_byte(out, '\n');
}

static void describe_record(const struct record *record, struct buffer *out)
{
    buffer_append(out, SLICE("time     "));
    time_text_append(&(struct time_text){0}, record->time, out);
    buffer_printf(out, "%s\n", record->time == record->received ? " (the time of receipt)" : "");
    add_row(out, "", SLICE("peer"), record->peer);
    add_row(out, "", SLICE("input"), record->input);
    add_row(out, "", SLICE("host"), record->host);
    add_row(out, "", SLICE("facility"), priority_facility_name(record->facility));
    add_row(out, "", SLICE("severity"), priority_severity_name(record->severity));
    add_row(out, "", SLICE("app"), record->app);
    add_row(out, "", SLICE("pid"), record->pid);
    add_row(out, "", SLICE("msgid"), record->msgid);
    add_row(out, "", SLICE("message"), record->message);
    for (size_t i = 0; i < record->field_count; i++)
        add_row(out, "fields.", record->fields[i].key, record->fields[i].value);
}

static void describe_taking(const struct sink_config *sink, const struct record *record,
                            struct buffer *out)
{
    struct buffer place = {0};
    if (sink->claims.path) {
        const char *folder = path_template_folder(sink->claims.path);
        buffer_printf(&place, "%s/", strcmp(folder, "/") == 0 ? "" : folder);
        path_template_append(sink->claims.path, record, zone_local(), &place);
    }
    buffer_printf(out, "takes it (%s%s", sink->type->name, place.length ? " " : "");
    escape_text(out, buffer_slice(&place));
    buffer_printf(out, ")%s\n", sink->final ? ", and is final" : "");
    buffer_free(&place);
}

static void describe_routing(struct explainer *explainer, const struct record *record)
{
    const struct routing *routing = explainer->routing;
    struct buffer *out = &explainer->out;
    const char *stopper = NULL;
    bool taken = false;
    for (size_t i = 0; i < routing->count; i++) {
        const struct route *route = &routing->routes[i];
        buffer_printf(out, "sink %s: ", route->sink);
        struct route_verdicts verdicts =
            routing_judge(routing, route, record_set_of(record), explainer->scratch);
        if (verdicts.taken) {
            describe_taking(&explainer->configuration->sinks[i], record, out);
            stopper = route->sink;
            taken = true;
        } else if (verdicts.undecided) {
            buffer_printf(out, "sets it aside, since a filter cannot decide\n");
        } else if (verdicts.stopped) {
            buffer_printf(out, "no, stopped by the final sink %s\n", stopper);
        } else {
            buffer_printf(out, "no, %s\n",
                          verdicts.excluded ? "it is excluded" : "it does not match");
        }
    }
    if (!taken)
        buffer_append(out, SLICE("no sink takes it\n"));
}

static void explain_record(struct explainer *explainer, const struct record *record)
{
    describe_record(record, &explainer->out);
    if (explainer->allowed)
        describe_routing(explainer, record);
    else
        buffer_printf(&explainer->out, "no sink takes it: the peer is not in the input's allow\n");
    buffer_append_byte(&explainer->out, '\n');
    fwrite(explainer->out.data, 1, explainer->out.length, stdout);
    fflush(stdout);
    explainer->out.length = 0;
}

/*
 * Uses the server's own framing, so that a line with an octet count, or an overlong one, is treated
 * as the server would treat it.
 */
static void explain_line(struct explainer *explainer, struct slice line)
{
    struct batch_builder cut = {0};
    struct frame_output output = {.batch = &cut, .limit = explainer->input->max_record};
    struct text_framing framing = {0};
    explainer->origin.received = clock_wall();
    batch_begin_run(&cut, &explainer->origin);
    size_t used = text_framing_cut(&framing, line, &output);
    text_framing_finish(&framing, slice_after(line, used), &output);
    batch_end_run(&cut);
    struct masker *masker = masker_new(explainer->configuration->masks);
    if (masker)
        batch_mask(&cut, 0, masker);
    masker_free(masker);

    struct batch frames = {.body.rest = slice_after(buffer_slice(&cut.bytes), BATCH_HEADER_SIZE)};
    struct record_batch batch = {0};
    while (record_batch_next(&batch, &frames, 0, explainer->parser)) {
        const struct zone *zones[RECORD_BATCH_MOST];
        record_batch_find_zones(&batch, zones);
        for (size_t i = 0; i < batch.count; i++) {
            explain_rules(
                &explainer->configuration->rules,
                (struct rule_subjects){record_set_of(&batch.records[i]), &zones[i], &batch.memory},
                explainer->rule_scratch, &explainer->out);
            explain_record(explainer, &batch.records[i]);
        }
    }
    record_batch_free(&batch);
    buffer_free(&cut.bytes);
}

static void explain_lines(const struct configuration *configuration, const struct input *input,
                          const struct address *peer)
{
    char peer_text[ADDRESS_TEXT_SIZE];
    struct explainer explainer = {
        .configuration = configuration,
        .input = input,
        .origin = input_origin(input, peer, peer_text),
        .allowed = input_allows(input, peer),
        .routing = configuration_routing(configuration),
        .parser = parser_new(),
        .scratch = filter_scratch_new(),
        .rule_scratch = rule_scratch_new(),
    };
    char *line = NULL;
    size_t size = 0;
    for (ssize_t length; (length = getline(&line, &size, stdin)) > 0;)
        explain_line(&explainer, slice_without_line_end((struct slice){line, (size_t)length}));
    free(line);
    buffer_free(&explainer.out);
    filter_scratch_free(explainer.scratch);
    rule_scratch_free(explainer.rule_scratch);
    parser_free(explainer.parser);
    routing_release(explainer.routing);
}

static const struct input *find_input(const struct configuration *configuration, const char *name,
                                      struct error *error)
{
    struct spelling spelling = spelling_of(slice_from_text(name));
    for (size_t i = 0; i < configuration->input_count; i++) {
        const struct input *input = &configuration->inputs[i];
        if (!name || slice_is_keyword(slice_from_text(name), input->name))
            return input;
        spelling_offer(&spelling, input->name);
    }
    error_set(error, "there is no input \"%s\"", name);
    spelling_advise(&spelling, error);
    return NULL;
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *given = invocation->options[OPTION_PEER];
    struct address peer;
    if (!address_parse(slice_from_text(given ? given : "127.0.0.1"), &peer))
        return command_usage_error(invocation->command,
                                   "\"%s\" is not an address; write it like 192.0.2.7", given);
    struct configuration *configuration = command_load_or_default(invocation);
    if (!configuration)
        return EXIT_USAGE;
    struct error error;
    const struct input *input =
        find_input(configuration, invocation->options[OPTION_INPUT], &error);
    if (input)
        explain_lines(configuration, input, &peer);
    configuration_free(configuration);
    return input ? EXIT_DONE : command_usage_error(invocation->command, "%s", error.text);
}

const struct command explain_command = {
    .name = "explain",
    .summary = "Show how lines would be parsed and routed",
    .operand_advice = "the lines to explain are read from standard input",
    .details = "For each line of standard input: what each rule changes, the fields that result,\n"
               "which sinks take it and where, and which final sink stops it. Nothing is sent\n"
               "or written.",
    .options = options,
    .run = run,
};
