/* Passes records to another syslog server, over a Unix socket, UDP or TCP. */
#include <stdlib.h>

#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "config/setting_types.h"
#include "record/format.h"
#include "sink/connection.h"
#include "sink/outbox.h"
#include "sink/sink.h"

/* Newlines are the default because nearly every receiver takes them: syslog-ng's network() source
 * and nc know nothing else. A newline within a message is then escaped, so the record stays one. */
enum framing { FRAMING_NEWLINE, FRAMING_OCTET_COUNTED, FRAMING_DATAGRAM };

static const char *const framing_names[] = {"newline", "octet-counted", NULL};

struct syslog_settings {
    struct endpoint to;
    struct format *format; /* NULL for the one that suits `to` */
    unsigned framing;
};

static const struct setting syslog_settings[] = {
    {.key = "to",
     .type = &setting_endpoint,
     .offset = offsetof(struct syslog_settings, to),
     .initial = "unix:///dev/log",
     .schemes = SCHEME_BIT(SCHEME_UNIX) | SCHEME_BIT(SCHEME_UDP) | SCHEME_BIT(SCHEME_TCP),
     .min = 1,
     .doc = "The receiver: unix:///PATH, udp://HOST:PORT or tcp://HOST:PORT."},
    {.key = "format",
     .type = &setting_format,
     .offset = offsetof(struct syslog_settings, format),
     .doc = "A format's name, or a template. By default the network gets rfc5424, and a Unix "
            "socket what syslog(3) writes, with host=NAME before the message."},
    {.key = "framing",
     .type = &setting_choice,
     .offset = offsetof(struct syslog_settings, framing),
     .initial = "newline",
     .choices = framing_names,
     .doc = "How TCP parts the records. With newline, one within a message is sent as \\n; "
            "octet-counted sends it as it is."},
    {0},
};

struct syslog_sink {
    const char *name;
    enum framing framing;
    bool local_form;
    struct connection *connection;
    struct format *default_format;
    struct formatter *formatter;
    struct outbox outbox;
    struct buffer message; /* scratch, for the local form */
    struct buffer text;    /* scratch: the record without its framing */
    struct diag_limit cuts;
};

static void syslog_close(void *self)
{
    struct syslog_sink *sink = self;
    buffer_free(&sink->text);
    buffer_free(&sink->message);
    outbox_free(&sink->outbox);
    formatter_free(sink->formatter);
    format_free(sink->default_format);
    connection_close(sink->connection);
    free(sink);
}

static void *syslog_open(const struct sink_setup *setup, struct error *error)
{
    const struct syslog_settings *settings = setup->settings;
    struct connection *connection = connection_open(&settings->to, setup->link, error);
    if (!connection)
        return NULL;
    struct syslog_sink *sink = memory_zeroed(sizeof *sink);
    sink->name = setup->name;
    sink->connection = connection;
    sink->outbox.link = setup->link;
    sink->framing =
        endpoint_is_datagram(&settings->to) ? FRAMING_DATAGRAM : (enum framing)settings->framing;
    sink->local_form = !settings->format && settings->to.scheme == SCHEME_UNIX;
    if (!settings->format)
        sink->default_format =
            memory_checked(format_parse(sink->local_form ? "rfc3164" : "rfc5424", error));

    struct format_options options = {.zone = setup->zone,
                                     .multiline = sink->framing != FRAMING_NEWLINE,
                                     .omit_host = sink->local_form};
    sink->formatter =
        formatter_new(settings->format ? settings->format : sink->default_format, options);
    return sink;
}

/* On their sockets journald and rsyslog read "<PRI>DATE APP[PID]: MESSAGE" and nothing else. They
 * would take a host in its usual place for the app, so it leads the message. That also keeps a
 * remote record from passing for one of this machine's. */
static void format_local(struct syslog_sink *sink, const struct record *record)
{
    sink->message.length = 0;
    buffer_append(&sink->message, SLICE("host="));
    buffer_append(&sink->message, record->host);
    buffer_append_byte(&sink->message, ' ');
    buffer_append(&sink->message, record->message);

    struct record local = *record;
    local.message = buffer_slice(&sink->message);
    if (local.app.length == 0)
        local.app = SLICE("logpond");
    formatter_append(sink->formatter, &local, &sink->text);
}

static struct slice fit_datagram(struct syslog_sink *sink, const struct record *record)
{
    struct slice text = buffer_slice(&sink->text);
    size_t length = connection_largest_datagram(sink->connection);
    if (text.length <= length)
        return text;
    while (length > 1 && ((unsigned char)text.data[length] & 0xc0) == 0x80)
        length--; /* back to the start of a character */
    loss_add(LOSS_DATAGRAM_CUT, 1);
    diag_limited(&sink->cuts, DIAG_WARNING,
                 "sink %s: a record from %.*s was cut from %zu to %zu bytes to fit a datagram; "
                 "send over tcp:// to keep such records whole",
                 sink->name, SLICE_PRINTF(slice_head(record->host, 255)), text.length, length);
    return slice_head(text, length);
}

static void append_frame(struct syslog_sink *sink, const struct record *record)
{
    struct buffer *out = &sink->outbox.bytes;
    switch (sink->framing) {
    case FRAMING_NEWLINE:
        buffer_append(out, buffer_slice(&sink->text));
        buffer_append_byte(out, '\n');
        break;
    case FRAMING_OCTET_COUNTED:
        buffer_append_decimal(out, sink->text.length);
        buffer_append_byte(out, ' ');
        buffer_append(out, buffer_slice(&sink->text));
        break;
    case FRAMING_DATAGRAM:
        buffer_append(out, fit_datagram(sink, record));
        break;
    }
    outbox_end_record(&sink->outbox, record->position);
}

static void confirm_delivered(struct syslog_sink *sink)
{
    outbox_confirm(&sink->outbox, connection_in_doubt(sink->connection));
}

/* Looks for news of the bytes in doubt. A receiver that closes once it has them all is no fault. */
static bool follow_up(struct syslog_sink *sink, struct error *error)
{
    bool sound = connection_in_doubt(sink->connection) == 0 ||
                 connection_check(sink->connection, error) ||
                 connection_in_doubt(sink->connection) == 0;
    confirm_delivered(sink);
    return sound;
}

static bool drain(struct syslog_sink *sink, struct error *error)
{
    if (!outbox_has_unsent(&sink->outbox))
        return true;
    size_t limit = sink->framing == FRAMING_DATAGRAM ? 0 : SIZE_MAX;
    bool sound = connection_check(sink->connection, error);
    while (sound && outbox_has_unsent(&sink->outbox)) {
        confirm_delivered(sink);
        size_t taken = connection_send(sink->connection, outbox_next(&sink->outbox, limit), error);
        outbox_mark_sent(&sink->outbox, taken);
        sound = taken > 0;
    }
    if (sound)
        return follow_up(sink, error);
    confirm_delivered(sink);
    return false;
}

static bool syslog_write(void *self, const struct record *record, struct error *error)
{
    struct syslog_sink *sink = self;
    sink->text.length = 0;
    if (sink->local_form)
        format_local(sink, record);
    else
        formatter_append(sink->formatter, record, &sink->text);
    /* A template can give nothing, and a count of 0 would make the receiver hang up. */
    if (sink->text.length > 0)
        append_frame(sink, record);
    return !outbox_is_full(&sink->outbox) || drain(sink, error);
}

static bool syslog_flush(void *self, uint64_t position, struct error *error)
{
    struct syslog_sink *sink = self;
    outbox_skip_to(&sink->outbox, position);
    return drain(sink, error);
}

static bool syslog_commit(void *self, uint64_t position, bool wait, struct error *error)
{
    (void)position; /* the flush before this has told the outbox */
    struct syslog_sink *sink = self;
    if (!wait)
        return follow_up(sink, error);
    bool settled = connection_settle(sink->connection, error);
    confirm_delivered(sink);
    return settled;
}

const struct sink_type syslog_sink_type = {
    .name = "syslog",
    .settings = syslog_settings,
    .settings_size = sizeof(struct syslog_settings),
    .open = syslog_open,
    .write = syslog_write,
    .flush = syslog_flush,
    .commit = syslog_commit,
    .commit_delay = CONNECTION_REFUSAL_TIME,
    .close = syslog_close,
};
