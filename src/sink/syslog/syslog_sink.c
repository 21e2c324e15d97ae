/* Passes records to another syslog server. */
#include <errno.h>
#include <stdlib.h>

#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "config/setting_types.h"
#include "record/format/format.h"
#include "record/parse/relayed_fields.h"
#include "sink/sink.h"
#include "sink/syslog/dial.h"
#include "sink/syslog/syslog_client.h"

/* A stop is not held up for the sake of good manners. */
#define TIME_TO_TAKE_LEAVE (100 * MILLISECOND)

enum framing { FRAMING_AUTO, FRAMING_NEWLINE, FRAMING_OCTET_COUNTED };

static const char *const framing_names[] = {"auto", "newline", "octet-counted", NULL};

struct syslog_settings {
    struct endpoint_list to;
    struct format *format; /* NULL for the one that suits the receiver */
    unsigned framing;
    struct tls_files tls;
};

static const struct setting syslog_settings[] = {
    {.key = "to",
     .type = &setting_endpoints,
     .offset = offsetof(struct syslog_settings, to),
     .initial = "unix:///dev/log",
     .schemes = SYSLOG_CLIENT_SCHEMES,
     .min = 1,
     .doc = "The receiver: unix:///PATH, or SCHEME://HOST:PORT with udp, tcp, tls, relp or "
            "relp+tls. Of several, the first that works is used."},
    {.key = "format",
     .type = &setting_format,
     .offset = offsetof(struct syslog_settings, format),
     .doc = "A format's name, or a template. By default the network gets rfc5424, marked so that "
            "another logpond restores the fields, and a Unix socket what syslog(3) writes, with "
            "host=NAME before the message."},
    {.key = "framing",
     .type = &setting_choice,
     .offset = offsetof(struct syslog_settings, framing),
     .initial = "auto",
     .choices = framing_names,
     .doc = "How tcp and tls part the records. With newline, one within a message is sent as \\n; "
            "octet-counted sends it as it is. auto counts rfc5424 and rfc3164 alone."},
    {.key = "ca",
     .type = &setting_path,
     .offset = offsetof(struct syslog_settings, tls.ca),
     .doc = "The authorities that may sign the receiver's certificate. By default, the system's."},
    {.key = "cert",
     .type = &setting_path,
     .offset = offsetof(struct syslog_settings, tls.cert),
     .doc = "A certificate, for a receiver that asks for one."},
    {.key = "key",
     .type = &setting_path,
     .offset = offsetof(struct syslog_settings, tls.key),
     .doc = "The private key of cert, unless that file holds it."},
    {0},
};

struct syslog_sink {
    const char *name;
    struct sink_link *link;
    bool local_form;
    struct syslog_client *client;
    struct format *default_format;
    struct formatter *formatter;
    struct buffer part; /* scratch: what a default form changes in the record */
    struct buffer text; /* scratch: the record without its framing */
    struct diag_limit cuts;
};

static bool uses_tls(const struct syslog_settings *settings)
{
    for (size_t i = 0; i < settings->to.count; i++) {
        if (endpoint_is_tls(&settings->to.items[i]))
            return true;
    }
    return false;
}

static bool syslog_check(const void *untyped, struct error *error)
{
    const struct syslog_settings *settings = untyped;
    if (!uses_tls(settings))
        return !(settings->tls.ca || settings->tls.cert || settings->tls.key) ||
               error_set(error, "ca, cert and key have no effect, and records would go "
                                "unencrypted; send to tls:// or relp+tls://, or remove them");
    struct tls_context *tls = tls_client_context(&settings->tls, error);
    bool usable = tls != NULL;
    tls_context_free(tls);
    return usable;
}

/* Syslog is counted, as RFC 5425 demands and so that a message of many lines stays as it is. What
 * reads any other format expects lines. */
static bool ends_lines(const struct syslog_settings *settings)
{
    if (settings->framing == FRAMING_AUTO)
        return settings->format && !format_is_syslog(settings->format);
    return settings->framing == FRAMING_NEWLINE;
}

/* Tries the receivers in order. One that lets us in and then fails would be chosen for ever, so the
 * starting point moves on at every second failure in a row. The error has each receiver's
 * cause, and the first one's code. */
static struct syslog_client *reach_receiver(const struct sink_setup *setup,
                                            struct syslog_client_options *options,
                                            struct error *error)
{
    const struct endpoint_list *to = &((const struct syslog_settings *)setup->settings)->to;
    for (size_t tried = 0; tried < to->count; tried++) {
        size_t index = (setup->failures / 2 + tried) % to->count;
        options->to = &to->items[index];
        struct error failure;
        struct syslog_client *client = syslog_client_open(*options, setup->link, &failure);
        if (client && index > 0 && setup->failures <= 2 * to->count)
            diag(DIAG_WARNING, "sink \"%s\" fails over to %s", setup->name,
                 endpoint_format(options->to).text);
        if (client)
            return client;
        if (tried == 0 || failure.code == ECANCELED)
            *error = failure;
        else
            error_add_fix(error, "also, %s", failure.text);
        if (index == 0)
            error->code = failure.code;
        if (failure.code == ECANCELED)
            break;
    }
    return NULL;
}

static void *syslog_open(const struct sink_setup *setup, struct error *error)
{
    const struct syslog_settings *settings = setup->settings;
    struct syslog_client_options options = {.ends_lines = ends_lines(settings),
                                            .has_alternative = settings->to.count > 1,
                                            .resends = true};
    /* The files are read each time, so that a renewed certificate is used. */
    if (uses_tls(settings)) {
        options.tls = tls_client_context(&settings->tls, error);
        if (!options.tls)
            return NULL;
    }
    struct syslog_client *client = reach_receiver(setup, &options, error);
    tls_context_free(options.tls);
    if (!client)
        return NULL;

    struct syslog_sink *sink = memory_zeroed(sizeof *sink);
    sink->name = setup->name;
    sink->link = setup->link;
    sink->client = client;
    sink->local_form = !settings->format && options.to->scheme == SCHEME_UNIX;
    if (!settings->format)
        sink->default_format =
            memory_checked(format_parse(sink->local_form ? "rfc3164" : "rfc5424", error));
    sink->formatter =
        formatter_new(settings->format ? settings->format : sink->default_format,
                      (struct format_options){.zone = setup->zone,
                                              .multiline = syslog_client_keeps_newlines(client),
                                              .omit_host = sink->local_form});
    return sink;
}

static void syslog_close(void *self)
{
    struct syslog_sink *sink = self;
    struct error too_late;
    syslog_client_end(sink->client, TIME_TO_TAKE_LEAVE, &too_late);
    syslog_client_close(sink->client);
    buffer_free(&sink->text);
    buffer_free(&sink->part);
    formatter_free(sink->formatter);
    format_free(sink->default_format);
    free(sink);
}

/* On their sockets journald and rsyslog read "<PRI>DATE APP[PID]: MESSAGE" and nothing else. They
 * would take a host in its usual place for the app, so it leads the message. That also keeps a
 * remote record from passing for one of this machine's. */
static void format_local(struct syslog_sink *sink, const struct record *record)
{
    buffer_clear(&sink->part);
    buffer_append(&sink->part, SLICE("host="));
    buffer_append(&sink->part, record->host);
    buffer_append_byte(&sink->part, ' ');
    buffer_append(&sink->part, record->message);

    struct record local = *record;
    local.message = buffer_slice(&sink->part);
    if (local.app.length == 0)
        local.app = SLICE("logpond");
    formatter_append(sink->formatter, &local, &sink->text);
}

static void format_relayed(struct syslog_sink *sink, const struct record *record)
{
    struct record relayed = *record;
    relayed.structured_data = relayed_fields_describe(record, &sink->part);
    formatter_append(sink->formatter, &relayed, &sink->text);
}

static struct slice fit_datagram(struct syslog_sink *sink, const struct record *record)
{
    struct slice text = buffer_slice(&sink->text);
    size_t length = syslog_client_largest_record(sink->client);
    if (text.length <= length)
        return text;
    while (length > 1 && ((unsigned char)text.data[length] & 0xc0) == 0x80)
        length--; /* back to the start of a character */
    loss_add(LOSS_SPLIT, 1);
    diag_limited(&sink->cuts, DIAG_WARNING,
                 "sink %s: a record from %.*s was cut from %zu to %zu bytes to fit a datagram; "
                 "send over tcp:// to keep such records whole",
                 sink->name, SLICE_PRINTF(slice_head(record->host, 255)), text.length, length);
    return slice_head(text, length);
}

/* A receiver that closes once it has everything is no fault, until there is more to send. */
static bool exchange(struct syslog_sink *sink, struct error *error)
{
    return syslog_client_exchange(sink->client, error) ||
           (error->code == ESHUTDOWN && syslog_client_has_delivered_all(sink->client));
}

static bool exchange_until(struct syslog_sink *sink, bool (*is_done)(const struct syslog_client *),
                           struct error *error)
{
    while (!is_done(sink->client)) {
        if (!exchange(sink, error))
            return false;
        if (is_done(sink->client))
            break;
        int64_t timeout = 0;
        struct pollfd watch = syslog_client_watch(sink->client, &timeout);
        if (!sink_wait(sink->link, watch.fd, watch.events, timeout) && errno != ETIMEDOUT)
            return error_from_errno(error, "cannot wait for the receiver");
    }
    return true;
}

static bool syslog_write(void *self, const struct record *record, struct error *error)
{
    struct syslog_sink *sink = self;
    /* It has been round by way of the local syslog daemon already. */
    if (sink->local_form && record->is_local && slice_starts_with(record->message, SLICE("host=")))
        return true;
    buffer_clear(&sink->text);
    if (sink->local_form)
        format_local(sink, record);
    else if (sink->default_format)
        format_relayed(sink, record);
    else
        formatter_append(sink->formatter, record, &sink->text);
    /* A template can give nothing, and a count of 0 would make the receiver hang up. */
    if (sink->text.length > 0)
        syslog_client_add(sink->client, fit_datagram(sink, record), record->position);
    return exchange_until(sink, syslog_client_has_room, error);
}

static bool syslog_flush(void *self, uint64_t position, struct error *error)
{
    struct syslog_sink *sink = self;
    syslog_client_skip_to(sink->client, position);
    return exchange_until(sink, syslog_client_has_sent_all, error);
}

static bool syslog_commit(void *self, uint64_t position, bool wait, struct error *error)
{
    (void)position; /* the flush before this has told the client */
    struct syslog_sink *sink = self;
    if (wait)
        return exchange_until(sink, syslog_client_has_delivered_all, error);
    return syslog_client_has_delivered_all(sink->client) || exchange(sink, error);
}

const struct sink_type syslog_sink_type = {
    .name = "syslog",
    .settings = syslog_settings,
    .settings_size = sizeof(struct syslog_settings),
    .check = syslog_check,
    .open = syslog_open,
    .write = syslog_write,
    .flush = syslog_flush,
    .commit = syslog_commit,
    .commit_delay = DIAL_REFUSAL_TIME,
    .close = syslog_close,
};
