#include "sink/syslog/syslog_client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "sink/outbox.h"
#include "sink/syslog/connection.h"
#include "sink/syslog/doubt.h"
#include "sink/syslog/relp_window.h"

#define RELP_TIMEOUT (30 * SECOND)
#define TIME_TO_HANG_UP (200 * MILLISECOND)
#define TIME_TO_READ (2 * SECOND)

/* RFC 3164's limit, so no receiver hangs up on a record of this length. */
enum { SAFE_LENGTH = 1024 };

/* rsyslog cuts just short of 8,096 bytes, and syslog-ng at 64 KiB. */
enum { DEFAULT_MAX_RECORD = 8000 };

enum framing { FRAMING_NEWLINE, FRAMING_COUNT, FRAMING_DATAGRAM, FRAMING_RELP };

struct syslog_client {
    const struct endpoint *to;
    enum framing framing;
    bool resends;
    int64_t timeout;
    bool failed;
    struct connection *connection;
    struct outbox outbox;
    struct buffer heard;
    struct relp_window window;
    struct doubt doubt; /* its `time` is 0 if records count once they arrive */
    struct connection_progress progress;

    /* Bytes of records, framing included. */
    uint64_t added;
    uint64_t sent;
    uint64_t arrived;
    uint64_t delivered;
    int64_t waiting_since; /* the last progress, or the first record after all were delivered */

    /* The longest of the records over SAFE_LENGTH, and where the last ends. */
    size_t longest;
    uint64_t long_end;
};

static enum framing choose_framing(struct syslog_client_options options)
{
    if (endpoint_is_relp(options.to))
        return FRAMING_RELP;
    if (endpoint_is_datagram(options.to))
        return FRAMING_DATAGRAM;
    return options.ends_lines ? FRAMING_NEWLINE : FRAMING_COUNT;
}

static bool is_plain_stream(const struct syslog_client *client)
{
    return client->framing == FRAMING_NEWLINE || client->framing == FRAMING_COUNT;
}

/* Leaves the error alone unless it fails. */
static bool take_answers(struct syslog_client *client, struct error *error)
{
    if (client->framing != FRAMING_RELP) {
        client->heard.length = 0; /* read only so that a close behind it is noticed */
        return true;
    }
    struct error cause;
    if (relp_window_take_answers(&client->window, &client->heard, &cause))
        return true;
    error_set(error, "%s %s", endpoint_format(client->to).text, cause.text);
    error->code = cause.code;
    return false;
}

/* Sends a RELP command. That is done only when nothing else is on its way, so the socket has
 * room. */
static bool send_command(struct syslog_client *client, struct slice command, struct slice data,
                         struct error *error)
{
    struct buffer frame = {0};
    relp_window_add(&client->window, command, data, &frame);
    size_t taken = 0;
    bool sent = connection_send(client->connection, buffer_slice(&frame), &taken, error);
    buffer_free(&frame);
    return sent;
}

static bool open_session(struct syslog_client *client, struct error *error)
{
    int64_t deadline = clock_steady() + DIAL_TIMEOUT;
    /* The check sends the last of a TLS handshake. */
    bool sound = connection_check(client->connection, &client->heard, error) &&
                 send_command(client, SLICE("open"), SLICE(RELP_OFFERS), error);
    while (sound && !relp_window_is_empty(&client->window)) {
        sound = connection_listen(client->connection, &client->heard, deadline, error);
        sound = take_answers(client, error) && sound;
    }
    client->window.answered_bytes = 0;
    return sound;
}

struct syslog_client *syslog_client_open(struct syslog_client_options options,
                                         struct sink_link *link, struct error *error)
{
    struct syslog_client *client = memory_zeroed(sizeof *client);
    client->to = options.to;
    client->framing = choose_framing(options);
    client->resends = options.resends;
    client->timeout =
        !options.timeout && client->framing == FRAMING_RELP ? RELP_TIMEOUT : options.timeout;
    if (options.to->scheme == SCHEME_UDP)
        client->doubt.time = DIAL_REFUSAL_TIME;
    else if (options.resends && is_plain_stream(client))
        client->doubt.time = TIME_TO_HANG_UP;
    client->outbox.link = link;
    client->connection = connection_open(options.to, options.tls, link, error);
    if (client->connection && (client->framing != FRAMING_RELP || open_session(client, error)))
        return client;
    syslog_client_close(client);
    return NULL;
}

void syslog_client_close(struct syslog_client *client)
{
    if (!client)
        return;
    connection_close(client->connection);
    buffer_free(&client->heard);
    outbox_free(&client->outbox);
    free(client);
}

bool syslog_client_try(struct syslog_client_options options, struct sink_link *link)
{
    struct error error;
    struct syslog_client *client = syslog_client_open(options, link, &error);
    bool works = client && (!is_plain_stream(client) ||
                            connection_is_read(client->connection, clock_steady() + TIME_TO_READ));
    syslog_client_close(client);
    return works;
}

bool syslog_client_keeps_newlines(const struct syslog_client *client)
{
    return client->framing != FRAMING_NEWLINE;
}

static size_t largest_record(const struct syslog_client *client)
{
    return connection_largest_datagram(client->connection);
}

size_t syslog_client_limit(const struct syslog_client *client, struct slice text, size_t max_record)
{
    if (max_record == 0) {
        bool is_syslog = text.data[0] == '<' || client->framing == FRAMING_COUNT ||
                         client->framing == FRAMING_RELP;
        max_record = is_syslog && !client->window.is_peer_logpond ? DEFAULT_MAX_RECORD : SIZE_MAX;
    }
    return MIN(max_record, largest_record(client));
}

bool syslog_client_has_room(const struct syslog_client *client)
{
    return !outbox_is_full(&client->outbox) && !relp_window_is_full(&client->window);
}

bool syslog_client_has_sent_all(const struct syslog_client *client)
{
    return client->sent == client->added;
}

bool syslog_client_has_delivered_all(const struct syslog_client *client)
{
    return client->delivered == client->added;
}

void syslog_client_add(struct syslog_client *client, struct slice text, uint64_t position)
{
    struct buffer *out = &client->outbox.bytes;
    size_t start = out->length;
    switch (client->framing) {
    case FRAMING_NEWLINE:
        buffer_append(out, text);
        buffer_append_byte(out, '\n');
        break;
    case FRAMING_COUNT:
        buffer_append_decimal(out, text.length);
        buffer_append_byte(out, ' ');
        buffer_append(out, text);
        break;
    case FRAMING_DATAGRAM:
        buffer_append(out, text);
        break;
    case FRAMING_RELP:
        relp_window_add(&client->window, SLICE("syslog"), text, out);
        break;
    }
    outbox_end_record(&client->outbox, position);
    if (syslog_client_has_delivered_all(client))
        client->waiting_since = clock_steady();
    client->added += out->length - start;
    if (text.length > SAFE_LENGTH) {
        client->longest =
            MAX(text.length, client->long_end > client->delivered ? client->longest : 0);
        client->long_end = client->added;
    }
}

void syslog_client_add_part(struct syslog_client *client, struct slice text, uint64_t position)
{
    /* More parts follow, so this one's delivery confirms only the records before its own. */
    syslog_client_add(client, text, position - 1);
}

void syslog_client_skip_to(struct syslog_client *client, uint64_t position)
{
    outbox_skip_to(&client->outbox, position);
}

static bool check(struct syslog_client *client, struct error *error)
{
    bool sound = connection_check(client->connection, &client->heard, error);
    /* The answers that came before a failure count too. */
    return take_answers(client, error) && sound;
}

static bool send_unsent(struct syslog_client *client, struct error *error)
{
    size_t limit = client->framing == FRAMING_DATAGRAM ? 0 : SIZE_MAX;
    bool sound = true;
    for (size_t taken = 1; sound && taken > 0 && !syslog_client_has_sent_all(client);) {
        struct slice next = outbox_next(&client->outbox, limit);
        sound = connection_send(client->connection, next, &taken, error);
        outbox_mark_sent(&client->outbox, taken);
        client->sent += taken;
    }
    return sound;
}

static bool awaits_only_answer(const struct syslog_client *client)
{
    return client->framing == FRAMING_RELP &&
           (relp_window_is_empty(&client->window) ||
            client->arrived >= relp_window_first_end(&client->window));
}

static void note_progress(struct syslog_client *client)
{
    struct connection_progress now = connection_progress(client->connection);
    /* Over RELP, bytes that pile up behind a whole record with no answer are no progress. */
    if (now.arrived > client->progress.arrived && !awaits_only_answer(client))
        client->waiting_since = clock_steady();
    client->progress = now;
    if (now.on_the_way < client->sent)
        client->arrived = MAX(client->arrived, client->sent - now.on_the_way);
}

static void review_doubt(struct syslog_client *client)
{
    enum doubt_flow flow = client->progress.is_receiver_full ? DOUBT_RECEIVER_FULL
                           : client->arrived < client->sent  ? DOUBT_ON_THE_WAY
                                                             : DOUBT_ALL_ARRIVED;
    doubt_review(&client->doubt, client->arrived, flow, clock_steady());
}

static void confirm_delivered(struct syslog_client *client)
{
    uint64_t delivered = client->doubt.time ? client->doubt.settled : client->arrived;
    if (client->framing == FRAMING_RELP)
        delivered = MIN(client->window.answered_bytes, client->sent);
    if (delivered <= client->delivered)
        return;
    client->delivered = delivered;
    client->waiting_since = clock_steady();
    outbox_confirm(&client->outbox, client->sent - delivered);
}

static bool is_hang_up(const struct syslog_client *client, const struct error *error)
{
    return client->framing != FRAMING_DATAGRAM &&
           (error->code == ESHUTDOWN || error->code == ECONNRESET || error->code == EPIPE);
}

static void explain_hang_up(const struct syslog_client *client, struct error *error)
{
    error_set(error, "%s closed the connection on records that it may not have kept",
              endpoint_format(client->to).text);
    if (client->long_end > client->delivered)
        error_add_fix(error, "the longest has %zu bytes, so set max-record to the receiver's limit",
                      client->longest);
    else if (client->delivered == 0 && client->to->scheme == SCHEME_TCP)
        error_add_fix(error, "see the receiver's log, and that the port takes plain tcp://");
    else
        error_add_fix(error, "if that goes on, see the receiver's log");
    /* A record may be at fault if a long one was undelivered, or if the connection delivered
     * nothing. A short bad record will cause the latter on the next connection. */
    bool is_suspicious = client->long_end > client->delivered || client->delivered == 0;
    error->code = is_suspicious ? SINK_PERHAPS_REFUSED : ESHUTDOWN;
}

int64_t syslog_client_silence(const struct syslog_client *client)
{
    return syslog_client_has_delivered_all(client) ? 0 : clock_steady() - client->waiting_since;
}

bool syslog_client_explain_silence(const struct syslog_client *client, struct error *error)
{
    const char *cause = "its machine does not answer; check the network, and that machine";
    if (client->progress.is_receiver_full || client->framing == FRAMING_DATAGRAM)
        cause = "it does not read what it is sent; see the receiver's log";
    else if (awaits_only_answer(client))
        cause = "it does not acknowledge what it is sent; see the receiver's log";
    error_set(error, "%s has taken nothing for %.0f seconds: %s", endpoint_format(client->to).text,
              (double)syslog_client_silence(client) / SECOND, cause);
    error->code = ETIMEDOUT;
    return false;
}

bool syslog_client_is_unread(const struct syslog_client *client)
{
    return is_plain_stream(client) && client->progress.is_receiver_full;
}

/* How long from now the receiver may go on taking nothing. */
static int64_t patience_left(const struct syslog_client *client)
{
    if (!client->timeout || syslog_client_has_delivered_all(client) ||
        syslog_client_is_unread(client))
        return NEVER;
    return MAX(client->timeout - syslog_client_silence(client), 0);
}

bool syslog_client_exchange(struct syslog_client *client, struct error *error)
{
    /* The check comes first, so that no record is written to a receiver known to have gone. */
    bool sound = check(client, error) && send_unsent(client, error);
    note_progress(client);
    if (sound && client->doubt.time)
        review_doubt(client);
    confirm_delivered(client);
    if (sound && patience_left(client) == 0)
        sound = syslog_client_explain_silence(client, error);
    else if (!sound && client->resends && client->delivered < client->sent &&
             is_hang_up(client, error))
        explain_hang_up(client, error);
    client->failed = !sound;
    return sound;
}

struct pollfd syslog_client_watch(const struct syslog_client *client, int64_t *timeout)
{
    *timeout = patience_left(client);
    if ((client->framing == FRAMING_RELP ? client->arrived : client->delivered) < client->sent) {
        /* No event tells that bytes have arrived, so look again, less and less often. */
        int64_t pause = MILLISECOND + syslog_client_silence(client) / 4;
        *timeout = MIN(*timeout, MIN(pause, SECOND));
    }
    return connection_watch(client->connection, !syslog_client_has_sent_all(client));
}

bool syslog_client_end(struct syslog_client *client, int64_t timeout, struct error *error)
{
    if (client->failed || !syslog_client_has_delivered_all(client))
        return true;
    int64_t deadline = clock_steady() + timeout;
    if (client->framing != FRAMING_RELP)
        return connection_end(client->connection, deadline, error);
    /* All is acknowledged, so nothing that happens now can matter. */
    if (send_command(client, SLICE("close"), (struct slice){0}, error) &&
        connection_listen(client->connection, &client->heard, deadline, error))
        connection_end(client->connection, deadline, error);
    return true;
}
