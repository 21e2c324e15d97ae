#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/decimal.h"
#include "base/diag.h"
#include "base/escape.h"
#include "base/memory.h"
#include "cli/command.h"
#include "record/format/format.h"
#include "record/time/spoken_time.h"
#include "sink/sqlite/sqlite_ids.h"
#include "sink/sqlite/sqlite_summary.h"

#define DEFAULT_LIMIT "1000"
#define OUTPUT_CHUNK (64 * KIB)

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
    struct sqlite_query query;
    size_t limit;
    size_t context;
    struct format *format;
    bool marks_matches;
    bool counts;
    bool counts_as_json;
    struct property counted;
};

struct printer {
    const struct sqlite_ids *marked; /* or NULL */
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

static bool read_range(char *const *given, struct sqlite_query *query, struct error *error)
{
    const char *since = given[OPTION_SINCE];
    const char *until = given[OPTION_UNTIL];
    const struct zone *zone = zone_local();
    int64_t now = clock_wall();
    if ((since && !spoken_time_parse(slice_from_text(since), zone, now, &query->since, error)) ||
        (until && !spoken_time_parse(slice_from_text(until), zone, now, &query->until, error)))
        return false;
    return query->since < query->until ||
           error_set(error, "--since %s is not before --until %s; swap them, or give their dates",
                     since, until);
}

static bool read_counting(char *const *given, struct request *request, struct error *error)
{
    request->counts = true;
    request->counts_as_json = given[OPTION_FORMAT] != NULL;
    if (given[OPTION_CONTEXT])
        return error_set(error, "--count-by prints no records; leave out --context");
    if (given[OPTION_FORMAT] && !slice_is_keyword(slice_from_text(given[OPTION_FORMAT]), "json"))
        return error_set(error,
                         "--count-by prints a table or JSON; leave out --format, or use json");
    return sqlite_tally_parse(slice_from_text(given[OPTION_COUNT_BY]), &request->counted, error);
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

/* Gives NULL once it has said why. */
static const char *find_database(const struct invocation *invocation,
                                 const struct configuration *configuration)
{
    struct error error;
    const char *path =
        configuration_find_database(configuration, invocation->options[OPTION_SINK], &error);
    if (path)
        return path;
    if (error.code == ENOENT) {
        diag(DIAG_ERROR,
             "there is no SQLite sink to search; add these lines to %s:", invocation->config_path);
        fprintf(stderr, "%s\n", strchr(error.text, '\n') + 1);
    } else {
        command_usage_error(invocation->command, "%s", error.text);
    }
    return NULL;
}

static bool write_out(struct buffer *out, struct error *error)
{
    size_t length = out->length;
    out->length = 0;
    return length == 0 || (fwrite(out->data, 1, length, stdout) == length && fflush(stdout) == 0) ||
           error_from_errno(error, "cannot print the result");
}

static bool add_line(void *context, const struct record *record)
{
    struct printer *printer = context;
    if (printer->marked)
        buffer_append(&printer->out, sqlite_ids_has(printer->marked, (int64_t)record->position)
                                         ? SLICE("> ")
                                         : SLICE("  "));
    formatter_append(printer->formatter, record, &printer->out);
    buffer_append_byte(&printer->out, '\n');
    return printer->out.length < OUTPUT_CHUNK;
}

/* Writes between transactions, so that a pager that nobody reads holds up nothing. */
static bool print_ids(struct sqlite_search *search, const struct sqlite_ids *list,
                      const struct sqlite_ids *marked, const struct format *format,
                      struct error *error)
{
    struct format_options style = {.zone = zone_local(), .colour = command_may_use_colour()};
    struct printer printer = {.marked = marked, .formatter = formatter_new(format, style)};
    bool done = true;
    for (size_t at = 0, read = 0; done && at < list->count; at += read)
        done = sqlite_search_read(search, list->ids + at, list->count - at, &read, add_line,
                                  &printer, error) &&
               write_out(&printer.out, error);
    buffer_free(&printer.out);
    formatter_free(printer.formatter);
    return done;
}

static bool print_records(struct sqlite_search *search, const struct request *request,
                          struct error *error)
{
    struct sqlite_ids matches = {0};
    struct sqlite_ids list = {0};
    bool more = false;
    bool done =
        sqlite_ids_add_matches(&matches, search, &request->query, request->limit, &more, error);
    sqlite_ids_sort(&matches);
    for (size_t i = 0; done && request->context && i < matches.count; i++) {
        sqlite_ids_add(&list, matches.ids[i]);
        done = sqlite_ids_add_neighbours(&list, search, matches.ids[i], request->context, error);
    }
    sqlite_ids_sort(&list);
    done = done && print_ids(search, request->context ? &list : &matches,
                             request->marks_matches ? &matches : NULL, request->format, error);
    if (done && more)
        diag(DIAG_INFO,
             "there are more matches than the newest %zu; raise --limit, or use 0 for all",
             request->limit);
    sqlite_ids_free(&list);
    sqlite_ids_free(&matches);
    return done;
}

static void add_count(const struct request *request, const struct sqlite_count *count, int width,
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

static bool print_counts(struct sqlite_search *search, const struct request *request,
                         struct error *error)
{
    struct sqlite_tally tally = {.property = request->counted};
    bool done = sqlite_search_each(search, &request->query, sqlite_tally_add, &tally, error);
    const struct sqlite_count **ranks = sqlite_tally_rank(&tally);
    size_t shown = MIN(tally.counts.count, request->limit);
    int width = shown ? snprintf(NULL, 0, "%" PRIu64, ranks[0]->records) : 0;
    struct buffer out = {0};
    for (size_t i = 0; done && i < shown; i++) {
        add_count(request, ranks[i], width, &out);
        done = (out.length < OUTPUT_CHUNK && i + 1 < shown) || write_out(&out, error);
    }
    if (done && shown < tally.counts.count)
        diag(DIAG_INFO, "shown: the commonest %zu of %zu values; raise --limit, or use 0 for all",
             shown, tally.counts.count);
    if (done && tally.uncounted)
        diag(DIAG_WARNING,
             "there are too many values to count, so %" PRIu64 " older records were left out; "
             "narrow the search",
             tally.uncounted);
    buffer_free(&out);
    free((void *)ranks);
    sqlite_tally_free(&tally);
    return done;
}

static enum exit_status answer(const char *path, const struct request *request)
{
    struct error error;
    struct sqlite_search *search = sqlite_search_open(path, &error);
    bool done = search && (request->counts ? print_counts : print_records)(search, request, &error);
    if (!done)
        diag(DIAG_ERROR, "%s", error.text);
    else
        command_warn_of_undecided(sqlite_search_undecided(search));
    sqlite_search_close(search);
    return done ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_status run(const struct invocation *invocation)
{
    struct request request = {.query = SQLITE_QUERY_ALL};
    struct configuration *configuration = NULL;
    struct error error;
    if (read_request(invocation, &request, &error))
        configuration = command_has_no_configuration(invocation)
                            ? command_load_or_default(invocation)
                            : command_skim_configuration(invocation);
    else
        command_usage_error(invocation->command, "%s", error.text);
    const char *path = configuration ? find_database(invocation, configuration) : NULL;
    /* A mistake may be what hides the sink. */
    if (configuration && !path && !command_has_no_configuration(invocation))
        configuration_free(command_load_configuration(invocation));
    enum exit_status status = path ? answer(path, &request) : EXIT_USAGE;
    configuration_free(configuration);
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
