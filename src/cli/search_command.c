#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/diag.h"
#include "base/memory.h"
#include "cli/command.h"
#include "cli/control_client.h"
#include "cli/search_printer.h"
#include "record/time/spoken_time.h"

#define DEFAULT_LIMIT "1000"
#define MEMORY_FOR_GROUPS (128 * MIB)

enum {
    OPTION_SINCE,
    OPTION_UNTIL,
    OPTION_RECEIVED,
    OPTION_LIMIT,
    OPTION_FORMAT,
    OPTION_COUNT_BY,
    OPTION_CONTEXT,
    OPTION_SINK
};

static const struct command_option options[] = {
    [OPTION_SINCE] = {.name = "since",
                      .argument = "TIME",
                      .help = "logged from then on: 15m, 03:12, yesterday, 2026-03-04"},
    [OPTION_UNTIL] = {.name = "until", .argument = "TIME", .help = "logged before then"},
    [OPTION_RECEIVED] = {.name = "received",
                         .help = "go by the time of receipt, not by the record's own"},
    [OPTION_LIMIT] = {.name = "limit",
                      .argument = "N",
                      .help = "at most N, or 0 for all (default: " DEFAULT_LIMIT
                              " records, or all rows)"},
    [OPTION_FORMAT] = {.name = "format",
                       .argument = "FORMAT",
                       .help = "json or csv; for records also another name or a template"},
    [OPTION_COUNT_BY] = {.name = "count-by",
                         .argument = "FIELD",
                         .help = "print how many records have each value"},
    [OPTION_CONTEXT] = {.name = "context",
                        .argument = "N",
                        .help = "also the same host's N records before and after each"},
    [OPTION_SINK] = {.name = "sink",
                     .argument = "NAME",
                     .help = "the sink to read (default: the first, local ones first)"},
    {0},
};

static bool read_count(const char *option, const char *text, size_t *count, struct error *error)
{
    uint64_t value = 0;
    if (text && !decimal_parse(slice_trim(slice_from_text(text)), SIZE_MAX, &value))
        return error_set(error, "--%s is \"%s\"; give a whole number, such as 20", option, text);
    *count = (size_t)value;
    return true;
}

static bool read_range(char *const *given, struct answer_scope *scope, struct error *error)
{
    const char *since = given[OPTION_SINCE];
    const char *until = given[OPTION_UNTIL];
    struct time_range *range = &scope->range;
    int64_t now = clock_wall();
    scope->by_receipt = given[OPTION_RECEIVED] != NULL;
    if ((since &&
         !spoken_time_parse(slice_from_text(since), scope->zone, now, &range->since, error)) ||
        (until &&
         !spoken_time_parse(slice_from_text(until), scope->zone, now, &range->until, error)))
        return false;
    return range->since < range->until ||
           error_set(error, "--since %s is not before --until %s; swap them, or give their dates",
                     since, until);
}

static bool is_named(const char *format, const char *name)
{
    return slice_is_keyword(slice_trim(slice_from_text(format)), name);
}

static bool read_row_options(char *const *given, struct search_request *request,
                             struct error *error)
{
    const char *format = given[OPTION_FORMAT];
    const char *subject = request->is_count_by ? "--count-by" : "this query";
    if (given[OPTION_CONTEXT])
        return error_set(error, "%s prints no records; leave out --context", subject);
    if (format && request->output == OUTPUT_PLAIN && !is_named(format, "pretty") &&
        !is_named(format, "text"))
        return error_set(error,
                         "%s prints a table, JSON or CSV; leave out --format, or use json or csv",
                         subject);
    return answer_check(request->statement, &request->scope, error);
}

static bool read_format(const char *name, struct search_request *request, struct error *error)
{
    if (!name)
        name = isatty(STDOUT_FILENO) ? "pretty" : "text";
    if (is_named(name, "raw"))
        return error_set(error, "records are stored parsed, not raw; use rfc5424");
    request->marks_matches = request->context && is_named(name, "pretty");
    request->format = format_parse(name, error);
    return request->format != NULL;
}

static bool read_query(const struct invocation *invocation, struct search_request *request,
                       struct error *error)
{
    const char *field = invocation->options[OPTION_COUNT_BY];
    request->is_count_by = field != NULL;
    request->statement = statement_parse(invocation->operands, NULL, error);
    if (!request->statement || !field)
        return request->statement != NULL;
    if (statement_makes_rows(request->statement))
        return error_set(error, "this query makes rows already; leave out --count-by");
    return statement_count_by(request->statement, field, error);
}

static bool read_request(const struct invocation *invocation, struct search_request *request,
                         struct error *error)
{
    char *const *given = invocation->options;
    if (!read_query(invocation, request, error))
        return false;
    bool makes_rows = statement_makes_rows(request->statement);
    const char *limit = given[OPTION_LIMIT];
    if (!limit && (!makes_rows || request->is_count_by))
        limit = DEFAULT_LIMIT;
    if (!read_count("limit", limit, &request->scope.most_rows, error) ||
        !read_count("context", given[OPTION_CONTEXT], &request->context, error) ||
        !read_range(given, &request->scope, error))
        return false;
    if (is_named(given[OPTION_FORMAT], "json"))
        request->output = OUTPUT_JSON;
    else if (is_named(given[OPTION_FORMAT], "csv"))
        request->output = OUTPUT_CSV;
    return makes_rows ? read_row_options(given, request, error)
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
             "there is no sink to search; add these lines to %s:", invocation->config_path);
        fprintf(stderr, "%s\n", strchr(error.text, '\n') + 1);
    } else {
        command_usage_error(invocation->command, "%s", error.text);
    }
    return false;
}

static enum exit_status answer(const char *state_dir, struct source_address address,
                               const struct search_request *request)
{
    /* Asked first, since the search may miss what the sink stores while it runs. */
    struct lag_question question = control_client_ask_lag(state_dir, address.sink);
    struct error error;
    bool done = search_printer_run(address, request, &error);
    struct buffer lag = {0};
    answer_describe_lag(&request->scope, address.sink, control_client_take_lag(question), &lag);
    if (lag.length)
        diag(DIAG_WARNING, "%s; see `logpond status`", buffer_text(&lag));
    buffer_free(&lag);
    if (done)
        return EXIT_DONE;
    diag(DIAG_ERROR, "%s", error.text);
    return EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct search_request request = {
        .scope = {.range = TIME_RANGE_ALL, .zone = zone_local(), .most_bytes = MEMORY_FOR_GROUPS}};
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
    /* Prints the configuration's mistakes, since one of them may hide the sink. */
    if (configuration && !found && !command_has_no_configuration(invocation))
        configuration_free(command_load_configuration(invocation));
    enum exit_status status =
        found ? answer(configuration->server.state_dir, address, &request) : EXIT_USAGE;
    configuration_free(configuration);
    format_free(request.format);
    statement_free(request.statement);
    return status;
}

const struct command search_command = {
    .name = "search",
    .summary = "Find and count stored records",
    .operands = "[QUERY]",
    .details =
        "A query is a filter, and then stages: extract, where, stats, top and patterns.\n"
        "It prints the newest matches, oldest first. The server need not be running. For example:\n"
        "  logpond search --since 1h 'host = web-* and severity >= err and \"disk full\"'\n"
        "  logpond search --since 1h 'app = sshd | extract \"from {ip} port\" | top 10 ip'\n"
        "  logpond search --since today '| extract pairs | stats p95(took) by host every 5m'\n"
        "  logpond search --since 14:05 'host = web-* | patterns new'",
    .options = options,
    .run = run,
};
