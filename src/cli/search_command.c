#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/diag.h"
#include "base/escape.h"
#include "base/memory.h"
#include "cli/command.h"
#include "query/context.h"
#include "query/summary.h"
#include "record/format/format.h"
#include "record/time/spoken_time.h"

#define DEFAULT_LIMIT "1000"
#define OUTPUT_CHUNK (64 * KIB)
#define MEMORY_FOR_COUNTS (64 * MIB)

enum {
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_LIMIT,
    OPTION_FORMAT,
    OPTION_COUNT_BY,
    OPTION_CONTEXT,
    OPTION_SINK
};

static const struct command_option options[] = {
    [OPTION_SINCE] = {.name = "since",
                      .argument = "TIME",
                      .help = "received from then on: 15m, 03:12, yesterday, 2026-03-04"},
    [OPTION_UNTIL] = {.name = "until", .argument = "TIME", .help = "received before then"},
    [OPTION_LIMIT] = {.name = "limit",
                      .argument = "N",
                      .help = "the newest N, or 0 for all (default: " DEFAULT_LIMIT ")"},
    [OPTION_FORMAT] = {.name = "format",
                       .argument = "FORMAT",
                       .help = "a name or a template (default: pretty on a terminal, else text)"},
    [OPTION_COUNT_BY] = {.name = "count-by",
                         .argument = "FIELD",
                         .help = "print how many records have each value"},
    [OPTION_CONTEXT] = {.name = "context",
                        .argument = "N",
                        .help = "also the same host's N records before and after each"},
    [OPTION_SINK] = {.name = "sink",
                     .argument = "NAME",
                     .help = "the SQLite sink to read (default: the first)"},
    {0},
};

struct request {
    struct filter *filter;
    struct query query;
    size_t limit;
    size_t context;
    struct format *format;
    bool marks_matches;
    bool counts_as_json;
    struct summary summary; /* has a field only with --count-by */
};

struct printer {
    bool marks_matches;
    bool has_failed;
    struct error *error;
    struct formatter *formatter;
    struct buffer out;
};

static bool read_count(const char *option, const char *text, size_t *count, struct error *error)
{
    uint64_t value = 0;
    if (text && !decimal_parse(slice_trim(slice_from_text(text)), SIZE_MAX, &value))
        return error_set(error, "--%s is \"%s\"; give a whole number, such as 20", option, text);
    *count = (size_t)value;
    return true;
}

static bool read_range(char *const *given, struct query *query, struct error *error)
{
    const char *since = given[OPTION_SINCE];
    const char *until = given[OPTION_UNTIL];
    const struct zone *zone = zone_local();
    int64_t now = clock_wall();
    if ((since &&
         !spoken_time_parse(slice_from_text(since), zone, now, &query->time.since, error)) ||
        (until && !spoken_time_parse(slice_from_text(until), zone, now, &query->time.until, error)))
        return false;
    return query->time.since < query->time.until ||
           error_set(error, "--since %s is not before --until %s; swap them, or give their dates",
                     since, until);
}

static bool read_counting(char *const *given, struct request *request, struct error *error)
{
    request->counts_as_json = given[OPTION_FORMAT] != NULL;
    if (given[OPTION_CONTEXT])
        return error_set(error, "--count-by prints no records; leave out --context");
    if (given[OPTION_FORMAT] && !slice_is_keyword(slice_from_text(given[OPTION_FORMAT]), "json"))
        return error_set(error,
                         "--count-by prints a table or JSON; leave out --format, or use json");
    return summary_count_by(&request->summary, slice_from_text(given[OPTION_COUNT_BY]),
                            MEMORY_FOR_COUNTS, error);
}

static bool read_format(const char *name, struct request *request, struct error *error)
{
    if (!name)
        name = isatty(STDOUT_FILENO) ? "pretty" : "text";
    if (slice_is_keyword(slice_trim(slice_from_text(name)), "raw"))
        return error_set(error, "the database holds parsed records, not raw ones; use rfc5424");
    request->marks_matches = request->context && slice_is_keyword(slice_from_text(name), "pretty");
    request->format = format_parse(name, error);
    return request->format != NULL;
}

static bool read_request(const struct invocation *invocation, struct request *request,
                         struct error *error)
{
    char *const *given = invocation->options;
    if (slice_trim(slice_from_text(invocation->operands)).length) {
        request->query.filter = request->filter = filter_parse(invocation->operands, error);
        if (!request->filter)
            return false;
    }
    const char *limit = given[OPTION_LIMIT] ? given[OPTION_LIMIT] : DEFAULT_LIMIT;
    if (!read_count("limit", limit, &request->limit, error) ||
        !read_count("context", given[OPTION_CONTEXT], &request->context, error) ||
        !read_range(given, &request->query, error))
        return false;
    if (request->limit == 0)
        request->limit = SIZE_MAX;
    return given[OPTION_COUNT_BY] ? read_counting(given, request, error)
                                  : read_format(given[OPTION_FORMAT], request, error);
}

/* Prints the reason if it fails. */
static bool find_source(const struct invocation *invocation,
                        const struct configuration *configuration, struct source_address *address)
{
    struct error error;
    if (configuration_find_source(configuration, invocation->options[OPTION_SINK], address, &error))
        return true;
    if (error.code == ENOENT) {
        diag(DIAG_ERROR,
             "there is no SQLite sink to search; add these lines to %s:", invocation->config_path);
        fprintf(stderr, "%s\n", strchr(error.text, '\n') + 1);
    } else {
        command_usage_error(invocation->command, "%s", error.text);
    }
    return false;
}

static bool write_out(struct buffer *out, struct error *error)
{
    size_t length = out->length;
    out->length = 0;
    return length == 0 || (fwrite(out->data, 1, length, stdout) == length && fflush(stdout) == 0) ||
           error_from_errno(error, "cannot print the result");
}

static bool add_line(void *context, const struct record *record, bool is_match)
{
    struct printer *printer = context;
    if (printer->marks_matches)
        buffer_append(&printer->out, is_match ? SLICE("> ") : SLICE("  "));
    formatter_append(printer->formatter, record, &printer->out);
    buffer_append_byte(&printer->out, '\n');
    printer->has_failed =
        printer->out.length >= OUTPUT_CHUNK && !write_out(&printer->out, printer->error);
    return !printer->has_failed;
}

static bool add_match(void *context, const struct record *record, struct place place)
{
    (void)place;
    return add_line(context, record, true);
}

static bool print_records(struct search *search, const struct request *request, struct error *error)
{
    struct format_options style = {.zone = zone_local(), .colour = command_may_use_colour()};
    struct printer printer = {.marks_matches = request->marks_matches,
                              .error = error,
                              .formatter = formatter_new(request->format, style)};
    struct search_visitor visitor = {add_match, &printer, request->limit, NULL};
    struct context_request around = {request->limit, NULL, request->context, add_line, &printer};
    bool more = false;
    bool done = request->context ? context_visit(search, &request->query, &around, &more, error)
                                 : search_newest(search, &request->query, &visitor, &more, error);
    done = done && !printer.has_failed && write_out(&printer.out, error);
    if (done && more)
        diag(DIAG_INFO,
             "there are more matches than the newest %zu; raise --limit, or use 0 for all",
             request->limit);
    buffer_free(&printer.out);
    formatter_free(printer.formatter);
    return done;
}

static void add_count(const struct request *request, const struct value_count *count, int width,
                      struct buffer *out)
{
    struct slice value = count->entry.name;
    if (request->counts_as_json) {
        buffer_append(out, SLICE("{\"value\":\""));
        escape_json(out, value);
        buffer_printf(out, "\",\"count\":%" PRIu64 "}\n", count->records);
    } else {
        buffer_printf(out, "%*" PRIu64 " ", width, count->records);
        escape_text(out, value.length ? value : SLICE("-"));
        buffer_append_byte(out, '\n');
    }
}

static bool print_counts(struct search *search, struct request *request, struct error *error)
{
    if (!search_count(search, &request->query, &request->summary, error))
        return false;
    const struct value_counts *counts = &request->summary.fields[0];
    struct top_values top = value_counts_top(counts, request->limit);
    int width = top.count ? snprintf(NULL, 0, "%" PRIu64, top.values[0]->records) : 0;
    bool done = true;
    struct buffer out = {0};
    for (size_t i = 0; done && i < top.count; i++) {
        add_count(request, top.values[i], width, &out);
        done = (out.length < OUTPUT_CHUNK && i + 1 < top.count) || write_out(&out, error);
    }
    if (done && top.count < counts->table.count)
        diag(DIAG_INFO, "shown: the commonest %zu of %zu values; raise --limit, or use 0 for all",
             top.count, counts->table.count);
    if (done && counts->uncounted)
        diag(DIAG_WARNING,
             "there are too many values to count, so %" PRIu64 " older records were left out; "
             "narrow the search",
             counts->uncounted);
    buffer_free(&out);
    free((void *)top.values);
    return done;
}

static enum exit_status answer(struct source_address address, struct request *request)
{
    struct error error;
    struct search *search = search_open(address, &error);
    bool done = search && (request->summary.field_count ? print_counts(search, request, &error)
                                                        : print_records(search, request, &error));
    if (!done)
        diag(DIAG_ERROR, "%s", error.text);
    else
        command_warn_of_undecided(search_gaps(search)->undecided);
    search_close(search);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct request request = {.query = QUERY_ALL};
    struct configuration *configuration = NULL;
    struct error error;
    if (read_request(invocation, &request, &error))
        configuration = command_has_no_configuration(invocation)
                            ? command_load_or_default(invocation)
                            : command_skim_configuration(invocation);
    else
        command_usage_error(invocation->command, "%s", error.text);
    struct source_address address;
    bool found = configuration && find_source(invocation, configuration, &address);
    /* A mistake may be what hides the sink. */
    if (configuration && !found && !command_has_no_configuration(invocation))
        configuration_free(command_load_configuration(invocation));
    enum exit_status status = found ? answer(address, &request) : EXIT_USAGE;
    configuration_free(configuration);
    summary_free(&request.summary);
    format_free(request.format);
    filter_free(request.filter);
    return status;
}

const struct command search_command = {
    .name = "search",
    .summary = "Find stored records in the SQLite sink",
    .operands = "[FILTER]",
    .details =
        "Prints the newest matches, oldest first. The server need not be running. For example:\n"
        "  logpond search --since 1h 'host = web-* and severity >= err and \"disk full\"'",
    .options = options,
    .run = run,
};
