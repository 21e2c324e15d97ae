#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"
#include "cli/command.h"
#include "record/format.h"
#include "record/priority.h"
#include "sink/connection.h"
#include "sink/sink_link.h"

#define READ_SIZE (64 * KIB)

/* The most that any server can be set to take. */
#define LONGEST_LINE (16 * MIB)

enum { OPTION_TO, OPTION_APP, OPTION_SEVERITY, OPTION_FACILITY };

static const struct command_option options[] = {
    [OPTION_TO] = {.name = "to",
                   .argument = "URL",
                   .help = "else the configuration's first input, else " DEFAULT_LISTEN},
    [OPTION_APP] = {.name = "app",
                    .argument = "NAME",
                    .help = "the sending application (default: none)"},
    [OPTION_SEVERITY] = {.name = "severity",
                         .argument = "LEVEL",
                         .help = "debug, info, notice (default), warning, err, ..."},
    [OPTION_FACILITY] = {.name = "facility",
                         .argument = "NAME",
                         .help = "user (default), daemon, local0, ..."},
    {0},
};

struct sender {
    struct endpoint to;
    struct record record; /* all but the time and the message */
    char host[256];
    struct sink_link link;
    struct connection *connection;
    struct format *format;
    struct formatter *formatter;
    struct buffer text;
    struct buffer unsent;
};

static bool send_unsent(struct sender *sender, struct error *error)
{
    for (struct slice rest = buffer_slice(&sender->unsent); rest.length;) {
        size_t taken = connection_check(sender->connection, error)
                           ? connection_send(sender->connection, rest, error)
                           : 0;
        if (taken == 0)
            return false;
        rest = slice_after(rest, taken);
    }
    sender->unsent.length = 0;
    return true;
}

static bool add_message(struct sender *sender, struct slice message, struct error *error)
{
    sender->record.time = clock_wall();
    sender->record.message = message;
    sender->text.length = 0;
    formatter_append(sender->formatter, &sender->record, &sender->text);

    /* Counted, so that a message with newlines stays one record. */
    bool is_datagram = endpoint_is_datagram(&sender->to);
    if (!is_datagram)
        buffer_printf(&sender->unsent, "%zu ", sender->text.length);
    else if (sender->text.length > connection_largest_datagram(sender->connection))
        return error_set(error,
                         "a message of %zu bytes does not fit a datagram; send it over tcp://",
                         message.length);
    buffer_append(&sender->unsent, buffer_slice(&sender->text));
    return !is_datagram || send_unsent(sender, error);
}

static bool add_line(struct sender *sender, struct slice line, struct error *error)
{
    if (slice_starts_with(line, SLICE("\xef\xbb\xbf")))
        line = slice_after(line, 3);
    line.length -= line.length && line.data[line.length - 1] == '\r';
    return line.length == 0 || add_message(sender, line, error);
}

/* Sends the whole lines in `input`, of which the first `searched` bytes hold no line end. */
static bool send_whole_lines(struct sender *sender, struct buffer *input, size_t searched,
                             struct error *error)
{
    size_t start = 0;
    for (const char *end; (end = memchr(input->data + searched, '\n', input->length - searched));) {
        if (!add_line(sender, slice_between(input->data + start, end), error))
            return false;
        searched = start = (size_t)(end + 1 - input->data);
    }
    buffer_drop_front(input, start);
    return send_unsent(sender, error) &&
           (input->length <= LONGEST_LINE ||
            error_set(error, "a line is longer than 16M; send text that has line ends"));
}

static bool send_standard_input(struct sender *sender, struct error *error)
{
    struct buffer input = {0};
    bool sent = true;
    for (ssize_t got = 1; sent && got > 0;) {
        size_t searched = input.length;
        got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, buffer_reserve(&input, READ_SIZE), READ_SIZE));
        input.length += got > 0 ? (size_t)got : 0;
        sent = got >= 0 ? send_whole_lines(sender, &input, searched, error)
                        : error_from_errno(error, "cannot read standard input");
    }
    sent = sent && add_line(sender, buffer_slice(&input), error);
    buffer_free(&input);
    return sent;
}

static bool send_all(struct sender *sender, const char *message, struct error *error)
{
    sender->format = memory_checked(format_parse("rfc5424", error));
    sender->formatter = formatter_new(
        sender->format, (struct format_options){.zone = zone_local(), .multiline = true});
    if (sink_link_init(&sender->link, NULL, error))
        sender->connection = connection_open(&sender->to, &sender->link, error);

    bool sent = sender->connection &&
                (message ? add_message(sender, slice_from_text(message), error)
                         : send_standard_input(sender, error)) &&
                send_unsent(sender, error) && connection_settle(sender->connection, error);

    connection_close(sender->connection);
    sink_link_destroy(&sender->link);
    formatter_free(sender->formatter);
    format_free(sender->format);
    buffer_free(&sender->text);
    buffer_free(&sender->unsent);
    return sent;
}

/* Where the configured server listens. Gives false once it has printed the mistakes. */
static bool find_first_input(const struct invocation *invocation, struct endpoint *to)
{
    struct configuration *configuration = command_load_configuration(invocation);
    if (!configuration)
        return false;
    *to = configuration->inputs[0].listen.items[0];
    /* Only [::] hears both families, and "localhost" may be either. */
    if (strcmp(to->host, "0.0.0.0") == 0)
        memcpy(to->host, "127.0.0.1", sizeof "127.0.0.1");
    else if (strcmp(to->host, "::") == 0)
        memcpy(to->host, "localhost", sizeof "localhost");
    configuration_free(configuration);
    return true;
}

static enum exit_status run(const struct invocation *invocation)
{
    char *const *given = invocation->options;
    struct sender sender = {.record = {.facility = FACILITY_USER,
                                       .severity = SEVERITY_NOTICE,
                                       .app = slice_from_text(given[OPTION_APP])}};
    gethostname(sender.host, sizeof sender.host - 1);
    sender.record.host = slice_from_text(sender.host);

    struct error error;
    unsigned schemes = SCHEME_BIT(SCHEME_TCP) | SCHEME_BIT(SCHEME_UDP) | SCHEME_BIT(SCHEME_UNIX);
    const char *url = given[OPTION_TO] ? given[OPTION_TO] : DEFAULT_LISTEN;
    if (!endpoint_parse(slice_from_text(url), schemes, &sender.to, &error) ||
        (given[OPTION_SEVERITY] && !priority_parse_severity(slice_from_text(given[OPTION_SEVERITY]),
                                                            &sender.record.severity, &error)) ||
        (given[OPTION_FACILITY] && !priority_parse_facility(slice_from_text(given[OPTION_FACILITY]),
                                                            &sender.record.facility, &error)))
        return command_usage_error(invocation->command, "%s", error.text);

    /* Any user may send, though the installed configuration may not be theirs to read. */
    bool has_configuration =
        invocation->config_source != CONFIG_DEFAULT || access(invocation->config_path, R_OK) == 0;
    if (!given[OPTION_TO] && has_configuration && !find_first_input(invocation, &sender.to))
        return EXIT_USAGE;

    if (send_all(&sender, invocation->operands, &error))
        return EXIT_DONE;
    diag(DIAG_ERROR, "%s", error.text);
    return EXIT_FAILED;
}

const struct command send_command = {
    .name = "send",
    .summary = "Send a message, or each line of standard input",
    .operands = "[MESSAGE]",
    .details = "A URL is like tcp://HOST:PORT, udp://HOST:PORT or unix:///PATH.",
    .options = options,
    .run = run,
};
