#include <signal.h>

#include "base/decimal.h"
#include "base/diag.h"
#include "base/memory.h"
#include "cli/command.h"
#include "cli/tail_client.h"
#include "query/statement.h"
#include "record/format/format.h"

/*
 * The limit for the query and the format together, so that once encoded they fit in a request to
 * the control socket.
 */
#define LONGEST_TEXTS (32 * KIB)

enum { OPTION_LINES, OPTION_FORMAT, OPTION_FOLLOW };

static const struct command_option options[] = {
    [OPTION_LINES] = {.name = "lines",
                      .letter = 'n',
                      .argument = "N",
                      .help = "first the last N matches, as far as the spool still has them"},
    [OPTION_FORMAT] = {.name = "format",
                       .argument = "FORMAT",
                       .help = "a name or a template (default: pretty)"},
    [OPTION_FOLLOW] = {.name = "follow", .letter = 'f', .help = "ignored: it always follows"},
    {0},
};

static bool read_lines(const char *text, struct tail_request *request, struct error *error)
{
    uint64_t count = 0;
    if (text && !decimal_parse(slice_trim(slice_from_text(text)), FOLLOWER_MOST_RECENT, &count))
        return error_set(error, "-n is \"%s\"; give a whole number up to %d", text,
                         FOLLOWER_MOST_RECENT);
    request->recent = (uint32_t)count;
    return true;
}

/* The server parses these again. Parsing them here finds a mistake even if it is not running. */
static bool check_texts(const struct tail_request *request, struct error *error)
{
    if (request->query.length + request->format.length > LONGEST_TEXTS)
        return error_set(error, "the query and the format have over %zu bytes; shorten them",
                         LONGEST_TEXTS);
    struct statement *statement = statement_parse_live(request->query.data, NULL, error);
    if (!statement)
        return false;
    statement_free(statement);
    struct format *format = format_parse(request->format.data, error);
    if (!format)
        return false;
    format_free(format);
    return true;
}

static enum exit_status run(const struct invocation *invocation)
{
    const char *format = invocation->options[OPTION_FORMAT];
    struct slice query = slice_from_text(invocation->operands);
    struct tail_request request = {.query = slice_trim(query).length ? query : SLICE(""),
                                   .format = slice_from_text(format ? format : "pretty"),
                                   .colour = command_may_use_colour()};
    struct error error;
    if (!read_lines(invocation->options[OPTION_LINES], &request, &error) ||
        !check_texts(&request, &error))
        return command_usage_error(invocation->command, "%s", error.text);

    struct configuration *configuration = command_skim_configuration(invocation);
    if (!configuration)
        return command_has_no_configuration(invocation) ? EXIT_FAILED : EXIT_USAGE;
    signal(SIGPIPE, SIG_IGN);
    bool done = tail_client_run(configuration->server.state_dir, &request, &error);
    if (!done)
        diag(DIAG_ERROR, "%s", error.text);
    configuration_free(configuration);
    return done ? EXIT_DONE : EXIT_FAILED;
}

const struct command tail_command = {
    .name = "tail",
    .summary = "Follow matching records as they arrive",
    .operands = "[QUERY]",
    .details = "It needs no sink, holds up nothing, and carries on across a restart. For example:\n"
               "  logpond tail -n 20 'host = web-* and severity >= warning'\n"
               "  logpond tail 'app = nginx | extract access | where status >= 500'",
    .options = options,
    .run = run,
};
