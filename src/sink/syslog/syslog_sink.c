/* Passes records to another syslog server. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "sink/sink.h"
#include "sink/syslog/dial.h"
#include "sink/syslog/syslog_client.h"
#include "sink/syslog/syslog_messages.h"
#include "sink/syslog/syslog_settings.h"

/* A polite close of the connection may hold up a stop for only this long. */
#define CLOSE_TIMEOUT (100 * MILLISECOND)

/* This pause keeps the parts of one record from overrunning the receiver's socket. */
#define PAUSE_BETWEEN_DATAGRAMS (2 * MILLISECOND)

/* RFC 5425 has every receiver take this much. */
enum { FIRST_TRUSTED_LENGTH = 2048 };

struct syslog_sink {
    struct sink base;
    const struct sink_setup *setup;
    const struct syslog_settings *settings;
    struct syslog_client_options options;
    struct syslog_client *client; /* NULL from a refusal until the next record */
    struct syslog_messages *messages;
    size_t trusted_length; /* a longer message is sent on its own */
    int64_t next_search;   /* for a receiver that reads, on the steady clock */
    struct diag_limit splits;
};

/* Each sink has its own thread, so these survive when the sink is reopened. `known_reader` is
 * the index of a receiver that was found to read while another did not. `next_uncounted` is the
 * first position not yet counted as split, so that a retry is not counted twice. */
static _Thread_local size_t known_reader = SIZE_MAX;
static _Thread_local uint64_t next_uncounted;

/* Tries the receivers in order. One that lets us in and then fails would be chosen for ever, so the
 * starting point moves on at every second failure in a row. The error has each receiver's
 * cause, and the first one's code. */
static bool reach_receiver(struct syslog_sink *sink, struct error *error)
{
    const struct sink_setup *setup = sink->setup;
    const struct endpoint_list *to = &sink->settings->to;
    size_t start = known_reader < to->count ? known_reader : setup->failures / 2;
    known_reader = SIZE_MAX;
    for (size_t tried = 0; tried < to->count; tried++) {
        size_t index = (start + tried) % to->count;
        sink->options.to = &to->items[index];
        struct error failure;
        sink->client = syslog_client_open(sink->options, setup->link, &failure);
        if (sink->client && index > 0 && setup->failures <= 2 * to->count)
            diag(DIAG_WARNING, "sink \"%s\" fails over to %s", setup->name,
                 endpoint_format(sink->options.to).text);
        if (sink->client)
            return true;
        if (tried == 0 || failure.code == ECANCELED)
            *error = failure;
        else
            error_add_fix(error, "also, %s", failure.text);
        if (index == 0)
            error->code = failure.code;
        if (failure.code == ECANCELED)
            break;
    }
    return false;
}

static void syslog_close(struct sink *self)
{
    struct syslog_sink *sink = CONTAINER_OF(self, struct syslog_sink, base);
    struct error too_late;
    if (sink->client)
        syslog_client_end(sink->client, CLOSE_TIMEOUT, &too_late);
    syslog_client_close(sink->client);
    syslog_messages_free(sink->messages);
    tls_context_free(sink->options.tls);
    free(sink);
}

/* A receiver that closes once it has everything is no fault, until there is more to send. */
static bool exchange(struct syslog_sink *sink, struct error *error)
{
    if (syslog_client_exchange(sink->client, error) ||
        (error->code == ESHUTDOWN && syslog_client_has_delivered_all(sink->client)))
        return true;
    if (error->code == SINK_REFUSED) {
        syslog_client_close(sink->client);
        sink->client = NULL;
    }
    return false;
}

/* A receiver that does not read would let a new connection fill another buffer with records that
 * then seem delivered. So the old connection is kept until some address is seen to read. */
static bool find_reader(struct syslog_sink *sink)
{
    const struct endpoint_list *to = &sink->settings->to;
    struct syslog_client_options options = sink->options;
    for (size_t step = 1; step <= to->count && known_reader == SIZE_MAX; step++) {
        size_t index = ((size_t)(sink->options.to - to->items) + step) % to->count;
        options.to = &to->items[index];
        if (syslog_client_try(options, sink->setup->link))
            known_reader = index;
    }
    sink->next_search = clock_steady() + sink->settings->timeout;
    return known_reader != SIZE_MAX;
}

/* A full receiver makes room only in large steps, so a slow one is silent for longer. */
static int64_t stall_time(const struct syslog_sink *sink)
{
    int64_t time = syslog_client_is_unread(sink->client) ? 2 * SINK_STALL_TIME : SINK_STALL_TIME;
    return MIN(time, sink->settings->timeout);
}

static bool is_stalled(const struct syslog_sink *sink)
{
    return syslog_client_silence(sink->client) >= stall_time(sink);
}

static bool wait_for_receiver(struct syslog_sink *sink, struct error *error)
{
    struct sink_link *link = sink->setup->link;
    bool may_wait = true;
    if (is_stalled(sink)) {
        syslog_client_explain_silence(sink->client, error);
        may_wait = sink_stall(link, error);
        if (may_wait && syslog_client_is_unread(sink->client) &&
            syslog_client_silence(sink->client) >= sink->settings->timeout &&
            clock_steady() >= sink->next_search && find_reader(sink))
            return false;
    }
    int64_t timeout = 0;
    struct pollfd watch = syslog_client_watch(sink->client, &timeout);
    if (may_wait &&
        (sink_wait(link, watch.fd, watch.events, MIN(timeout, SECOND)) || errno == ETIMEDOUT))
        return true;
    return error_from_errno(error, "cannot wait for the receiver");
}

/* Exchanges until `is_done`. It also waits out a stall, since the sink shows as stuck only until
 * its call returns. */
static bool exchange_until(struct syslog_sink *sink, bool (*is_done)(const struct syslog_client *),
                           struct error *error)
{
    while (exchange(sink, error)) {
        if (!is_stalled(sink)) {
            /* A receiver that takes bytes is only slow, however long one record takes. */
            sink_expect_delay(sink->setup->link, SINK_STALL_TIME);
            if (is_done(sink->client))
                return true;
        }
        if (!wait_for_receiver(sink, error))
            break;
    }
    return false;
}

static bool await_delivery(struct syslog_sink *sink, struct error *error)
{
    return syslog_client_has_delivered_all(sink->client) ||
           exchange_until(sink, syslog_client_has_delivered_all, error);
}

static bool make_room(struct syslog_sink *sink, struct error *error)
{
    return syslog_client_has_room(sink->client) ||
           exchange_until(sink, syslog_client_has_room, error);
}

static bool pace_datagrams(struct syslog_sink *sink, struct error *error)
{
    if (!exchange_until(sink, syslog_client_has_sent_all, error))
        return false;
    sink_wait(sink->setup->link, -1, 0, PAUSE_BETWEEN_DATAGRAMS);
    return true;
}

static bool send_parts(struct syslog_sink *sink, const struct record *record, size_t limit,
                       struct error *error)
{
    size_t count = syslog_messages_split(sink->messages, record, limit);
    for (size_t number = 1; number <= count; number++) {
        struct slice part = syslog_messages_next_part(sink->messages);
        (number < count ? syslog_client_add_part : syslog_client_add)(sink->client, part,
                                                                      record->position);
        if (!(sink->options.to->scheme == SCHEME_UDP ? pace_datagrams : make_room)(sink, error))
            return false;
    }
    if (record->position >= next_uncounted)
        loss_add(LOSS_SPLIT, 1);
    if (!sink_is_on_trial(sink->setup->link))
        next_uncounted = MAX(next_uncounted, record->position + 1);
    diag_limited(&sink->splits, DIAG_WARNING,
                 "sink \"%s\" has sent a long record from %.*s in %zu parts of up to %zu bytes; if "
                 "the receiver takes more, raise max-record",
                 sink->setup->name, SLICE_PRINTF(slice_head(record->host, 255)), count, limit);
    return true;
}

static bool syslog_write(struct sink *self, const struct record *record, struct error *error)
{
    struct syslog_sink *sink = CONTAINER_OF(self, struct syslog_sink, base);
    /* After a refusal, the next record is sent on its own. If it is refused again, the records
     * behind it are then not repeated once more. */
    bool goes_alone = !sink->client;
    if (!sink->client)
        sink->client = syslog_client_open(sink->options, sink->setup->link, error);
    if (!sink->client)
        return false;
    struct slice text = syslog_messages_format(sink->messages, record);
    /* A template can give nothing, and a count of 0 would make the receiver hang up. */
    if (text.length == 0)
        return true;

    /* A message longer than `trusted_length` is sent on its own, so that a hang-up puts no other
     * record in doubt. Receivers' limits tend to be powers of two. */
    size_t limit = syslog_client_limit(sink->client, text, sink->settings->max_record);
    size_t length = MIN(text.length, limit);
    goes_alone |= length > sink->trusted_length;
    while (length > sink->trusted_length)
        sink->trusted_length *= 2;
    if (goes_alone && !await_delivery(sink, error))
        return false;

    if (syslog_messages_fit(text, limit))
        syslog_client_add(sink->client, text, record->position);
    else if (!send_parts(sink, record, limit, error))
        return false;
    return goes_alone ? await_delivery(sink, error) : make_room(sink, error);
}

static bool syslog_flush(struct sink *self, uint64_t position, struct error *error)
{
    struct syslog_sink *sink = CONTAINER_OF(self, struct syslog_sink, base);
    if (!sink->client) {
        sink_confirm(sink->setup->link, position);
        return true;
    }
    syslog_client_skip_to(sink->client, position);
    return syslog_client_has_sent_all(sink->client) ||
           exchange_until(sink, syslog_client_has_sent_all, error);
}

static bool syslog_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    (void)position; /* the flush before this has told the client */
    struct syslog_sink *sink = CONTAINER_OF(self, struct syslog_sink, base);
    if (!sink->client || syslog_client_has_delivered_all(sink->client))
        return true;
    return exchange_until(sink, wait ? syslog_client_has_delivered_all : syslog_client_has_sent_all,
                          error);
}

static int64_t syslog_commit_due(struct sink *self, int64_t since, bool frees_segment)
{
    (void)self, (void)frees_segment;
    return since + DIAL_REFUSAL_TIME;
}

static const struct sink_ops syslog_ops = {
    .write = syslog_write,
    .flush = syslog_flush,
    .commit = syslog_commit,
    .commit_due = syslog_commit_due,
    .close = syslog_close,
};

static struct sink *syslog_open(const struct sink_setup *setup, struct error *error)
{
    const struct syslog_settings *settings = setup->settings;
    struct syslog_sink *sink = memory_zeroed(sizeof *sink);
    sink->base.ops = &syslog_ops;
    sink->setup = setup;
    sink->settings = settings;
    sink->options =
        (struct syslog_client_options){.ends_lines = syslog_settings_end_lines(settings),
                                       .resends = true,
                                       .timeout = settings->timeout};
    /* The files are read each time, so that a renewed certificate is used. */
    bool uses_tls = syslog_settings_use_tls(settings);
    if (uses_tls)
        sink->options.tls = tls_client_context(&settings->tls, error);
    if ((uses_tls && !sink->options.tls) || !reach_receiver(sink, error)) {
        syslog_close(&sink->base);
        return NULL;
    }
    enum scheme scheme = sink->options.to->scheme;
    sink->trusted_length =
        scheme == SCHEME_TCP || scheme == SCHEME_TLS ? FIRST_TRUSTED_LENGTH : SIZE_MAX;
    sink->messages = syslog_messages_new((struct syslog_messages_options){
        .format = settings->format,
        .zone = setup->zone,
        .is_local = scheme == SCHEME_UNIX,
        .keeps_newlines = syslog_client_keeps_newlines(sink->client)});
    return &sink->base;
}

const struct sink_type syslog_sink_type = {
    .name = "syslog",
    .settings = syslog_settings,
    .settings_size = sizeof(struct syslog_settings),
    .claim = syslog_settings_claim,
    .check = syslog_settings_check,
    .probe = syslog_settings_probe,
    .open = syslog_open,
};
