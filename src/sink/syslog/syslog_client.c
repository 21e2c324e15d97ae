#include "sink/syslog/syslog_client.h"

#include <errno.h>
#include <stdlib.h>

#include "base/memory.h"
#include "sink/outbox.h"
#include "sink/syslog/connection.h"
#include "sink/syslog/relp_window.h"

enum { STALL_SECONDS = 30 };

enum framing { FRAMING_NEWLINE, FRAMING_COUNT, FRAMING_DATAGRAM, FRAMING_RELP };

struct syslog_client {
    const struct endpoint *to;
    enum framing framing;
    bool minds_stalls;
    bool on_probation;
    bool failed;
    struct connection *connection;
    struct outbox outbox;
    struct buffer heard;
    struct relp_window window;

    /* Bytes of records, framing included. */
    uint64_t added;
    uint64_t sent;
    uint64_t delivered;
    int64_t waiting_since; /* the last delivery, or the first record after all were delivered */
};

static enum framing choose_framing(struct syslog_client_options options)
{
    if (endpoint_is_relp(options.to))
        return FRAMING_RELP;
    if (endpoint_is_datagram(options.to))
        return FRAMING_DATAGRAM;
    return options.ends_lines ? FRAMING_NEWLINE : FRAMING_COUNT;
}

/* Leaves the error alone unless it fails. */
static bool take_answers(struct syslog_client *client, struct error *error)
{
    if (client->framing != FRAMING_RELP) {
        client->heard.length = 0; /* it was read only because it would hide the end that follows */
        return true;
    }
    struct error cause;
    if (relp_window_take_answers(&client->window, &client->heard, &cause))
        return true;
    error_set(error, "%s %s", endpoint_format(client->to).text, cause.text);
    error->code = cause.code;
    return false;
}

/* For the commands that go when nothing else is on its way, so that the socket has room. */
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
    client->minds_stalls = options.has_alternative || client->framing == FRAMING_RELP;
    client->on_probation =
        options.resends && !endpoint_is_datagram(options.to) && client->framing != FRAMING_RELP;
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

bool syslog_client_keeps_newlines(const struct syslog_client *client)
{
    return client->framing != FRAMING_NEWLINE;
}

size_t syslog_client_largest_record(const struct syslog_client *client)
{
    return connection_largest_datagram(client->connection);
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

static uint64_t count_delivered(const struct syslog_client *client)
{
    if (client->framing == FRAMING_RELP) {
        uint64_t answered = client->window.answered_bytes;
        return answered < client->sent ? answered : client->sent;
    }
    if (client->on_probation)
        return 0;
    uint64_t in_doubt = connection_in_doubt(client->connection);
    return in_doubt < client->sent ? client->sent - in_doubt : 0;
}

static void confirm_delivered(struct syslog_client *client)
{
    uint64_t delivered = count_delivered(client);
    if (delivered <= client->delivered)
        return;
    client->delivered = delivered;
    client->waiting_since = clock_steady();
    outbox_confirm(&client->outbox, client->sent - delivered);
}

/* How long from now the receiver may go on taking nothing. */
static int64_t patience_left(const struct syslog_client *client)
{
    if (!client->minds_stalls || syslog_client_has_delivered_all(client))
        return NEVER;
    int64_t left = client->waiting_since + STALL_SECONDS * SECOND - clock_steady();
    return left > 0 ? left : 0;
}

/* A receiver that wants TLS, or a proxy with nobody behind it, hangs up on the first bytes, which
 * its machine has acknowledged. So those count only once the connection has outlived them. */
static void review_probation(struct syslog_client *client)
{
    if (client->on_probation && client->sent > 0 &&
        clock_steady() - client->waiting_since >= DIAL_REFUSAL_TIME)
        client->on_probation = false;
}

bool syslog_client_exchange(struct syslog_client *client, struct error *error)
{
    /* The check comes first, so that no record is written to a receiver known to have gone. */
    bool sound = check(client, error);
    if (sound)
        review_probation(client);
    sound = sound && send_unsent(client, error);
    confirm_delivered(client);
    if (sound && patience_left(client) == 0) {
        sound = error_set(error, "%s has taken nothing for %d seconds; see the receiver's log",
                          endpoint_format(client->to).text, STALL_SECONDS);
        error->code = ETIMEDOUT;
    }
    client->failed = !sound;
    return sound;
}

struct pollfd syslog_client_watch(const struct syslog_client *client, int64_t *timeout)
{
    *timeout = patience_left(client);
    if (client->framing != FRAMING_RELP && client->delivered < client->sent) {
        /* No event tells that a doubt has ended, so look again, less and less often. */
        int64_t pause = MILLISECOND + (clock_steady() - client->waiting_since) / 4;
        pause = pause < SECOND ? pause : SECOND;
        *timeout = pause < *timeout ? pause : *timeout;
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
