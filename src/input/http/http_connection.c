#include "input/http/http_connection.h"

#include <ctype.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "input/http/http_connection_parts.h"
#include "input/stream/carry_over.h"

#define READ_SIZE (128 * KIB)

#define HEADERS_LIMIT (15 * SECOND) /* with a proxy's header and the TLS handshake */
#define IDLE_LIMIT (5 * MINUTE)
#define CROWDED_IDLE_LIMIT (2 * SECOND) /* while descriptors are scarce */
#define UNREAD_LIMIT MINUTE

/*
 * How long a closing connection goes on discarding input. Closing with bytes unread would reset the
 * connection and destroy a refusal, and many clients read only once they have sent everything.
 */
#define PARTING_LIMIT (30 * SECOND)

/*
 * How often a connection polls for what no event announces: free descriptors, and replies that have
 * been sent.
 */
#define POLL_INTERVAL (10 * MILLISECOND)

enum { TLS_HANDSHAKE_BYTE = 0x16 };

static struct http_connection *connection_of(void *source)
{
    return CONTAINER_OF(source, struct http_connection, source);
}

static void report_closing(const struct http_connection *connection, const char *cause)
{
    logging_handler_report_closed(connection->peer, connection->origin.input, "", cause);
}

static void close_connection(struct source *source)
{
    struct http_connection *connection = connection_of(source);
    http_relay_close(connection);
    transport_end(&connection->transport);
    transport_release(&connection->transport);
    greeting_release(&connection->greeting);
    reactor_remove(&connection->timer);
    intake_remove(source);
    descriptors_give_back(DESCRIPTORS_CONNECTIONS);
    free(connection);
}

static void begin_closing(struct http_connection *connection)
{
    http_relay_close(connection);
    connection->is_closing = true;
    connection->waits_since = clock_steady();
}

static void disallow(struct http_connection *connection, const char *cause)
{
    report_closing(connection, cause);
    loss_add(LOSS_NOT_ALLOWED, 1);
    connection->is_disallowed = true;
}

static enum http_request_stage stage_of(const struct http_connection *connection)
{
    return connection->request ? http_request_stage(connection->request) : REQUEST_NONE;
}

static bool awaits_client(const struct http_connection *connection)
{
    return (!connection->request || http_request_wants_bytes(connection->request)) &&
           connection->unrelayed.length == 0;
}

/* When the connection is to be closed, unless the client makes progress first. */
static int64_t find_deadline(const struct http_connection *connection)
{
    if (connection->unread_since)
        return connection->unread_since + UNREAD_LIMIT;
    if (connection->is_closing)
        return connection->has_hung_up ? 0 : connection->waits_since + PARTING_LIMIT;
    if (!awaits_client(connection))
        return NEVER;
    /*
     * The client will send a broken stream again, so the connection waits for its syncs, to learn
     * which records are already safe.
     */
    if (connection->has_hung_up || connection->is_disallowed)
        return connection->request && http_request_awaits_sync(connection->request) ? NEVER : 0;
    if (stage_of(connection) == REQUEST_RECEIVING)
        return http_request_deadline(connection->request);
    if (!connection->is_idle)
        return connection->waits_since + HEADERS_LIMIT;
    if (connection->is_stopping)
        return 0;
    return connection->waits_since + (descriptors_are_scarce() ? CROWDED_IDLE_LIMIT : IDLE_LIMIT);
}

static int64_t find_relay_deadline(const struct http_connection *connection)
{
    return connection->relay && connection->is_idle && stage_of(connection) == REQUEST_NONE
               ? connection->waits_since + http_relay_patience(connection)
               : NEVER;
}

static bool wants_bytes(const struct http_connection *connection)
{
    return !connection->has_hung_up && !connection->source.paused &&
           (connection->is_closing ||
            (awaits_client(connection) && !connection->unread_since && !connection->is_disallowed));
}

/* A stop waits a little for a request whose answer it can still give. */
static bool holds_up_stop(const struct http_connection *connection)
{
    return connection->is_stopping &&
           (connection->unread_since ||
            (connection->request && http_request_will_end(connection->request)));
}

void http_connection_review(struct http_connection *connection)
{
    int64_t now = clock_steady();
    if (connection->is_closing)
        transport_end(&connection->transport);
    if (connection->transport.outgoing.length == 0)
        connection->unread_since = 0;
    else if (!connection->unread_since)
        connection->unread_since = now;
    (wants_bytes(connection) ? reactor_resume : reactor_suspend)(connection->source.reader);
    http_relay_pace(connection);

    int64_t deadline = find_deadline(connection);
    int64_t relay_deadline = find_relay_deadline(connection);
    int64_t work = connection->request ? http_request_next_work(connection->request) : NEVER;
    int64_t next = MIN(MIN(deadline, relay_deadline), work);
    if (holds_up_stop(connection))
        intake_prolong_drain(connection->source.intake);
    if (connection->unread_since || holds_up_stop(connection) ||
        (connection->unrelayed.length && !connection->relay))
        next = MIN(next, now + POLL_INTERVAL);
    if (next == NEVER)
        reactor_suspend(connection->timer);
    else
        reactor_set_timer(connection->timer, MAX(next - now, 0));
}

/* Detects from its first byte a client that has come to the wrong kind of port, and reports it. */
static bool check_first_byte(struct http_connection *connection, unsigned char first)
{
    bool is_tls = first == TLS_HANDSHAKE_BYTE;
    bool is_http = isalpha(first) || first == '\r' || first == '\n';
    if (connection->source.is_tls ? is_tls : is_http)
        return true;
    const char *cause =
        is_tls    ? "it speaks TLS to a plain port; send to http://, or listen on https:// with a "
                    "cert and a key"
        : is_http ? "it sends plain HTTP to a port that needs TLS; send to https://"
                  : "it does not speak HTTP; for syslog and bare lines, listen on tcp:// or tls://";
    report_closing(connection, cause);
    loss_add(LOSS_BROKEN_STREAM, 1);
    if (is_http) {
        struct http_reply reply = {.content = {MHD_HTTP_BAD_REQUEST, HTTP_REPLY_TEXT}};
        buffer_printf(&reply.content.body, "This port of logpond needs TLS; send to https://\n");
        http_reply_send_raw(&reply, &connection->transport);
    }
    return false;
}

/* Returns whether the connection goes on. */
static bool take_bytes(struct http_connection *connection, struct slice bytes)
{
    struct source *source = &connection->source;
    if (!connection->is_greeted) {
        enum greeting_result result = greeting_feed(&connection->greeting, source->input, &bytes);
        if (result != GREETING_DONE)
            return result == GREETING_UNFINISHED;
        connection->is_greeted = true;
        connection->origin =
            input_origin(source->input, &connection->greeting.peer, connection->peer);
        if (!check_first_byte(connection, (unsigned char)bytes.data[0]))
            return false;
        if (source->is_tls)
            transport_start_tls(&connection->transport, source->input->tls);
    }
    const struct tls_session *tls = connection->transport.tls;
    bool was_shaking_hands = tls && !tls_is_established(tls);
    struct error error;
    enum tls_status status =
        transport_decode(&connection->transport, &bytes, intake_plain_text(source->intake), &error);
    if (status == TLS_FAILED) {
        logging_handler_report_closed(connection->peer, connection->origin.input,
                                      was_shaking_hands ? HANDSHAKE_FAILED : "", error.text);
        return false;
    }
    /* A reload may have changed `ca` since the handshake began. */
    if (was_shaking_hands && connection->was_adopted && tls_is_established(tls) &&
        !tls_admits(source->input->tls, tls)) {
        disallow(connection, DISALLOWED_BY_CA);
        return false;
    }
    connection->has_hung_up = status == TLS_CLOSED;
    if (bytes.length && connection->is_idle && stage_of(connection) == REQUEST_NONE) {
        connection->is_idle = false;
        connection->waits_since = clock_steady();
    }
    http_relay_feed(connection, bytes);
    greeting_release(&connection->greeting);
    return true;
}

static void read_once(struct http_connection *connection)
{
    char *scratch = intake_scratch(connection->source.intake);
    ssize_t got = recv(connection->source.fd, scratch, READ_SIZE, 0);
    if (got <= 0)
        connection->has_hung_up = got == 0 || (errno != EAGAIN && errno != EINTR);
    else if (!connection->is_closing &&
             !take_bytes(connection, (struct slice){scratch, (size_t)got}))
        begin_closing(connection);
}

static void report_lateness(const struct http_connection *connection)
{
    if (connection->unread_since)
        report_closing(connection, "it has not read its replies for a minute");
    else if (connection->is_closing || connection->has_hung_up || connection->is_disallowed)
        return;
    else if (stage_of(connection) == REQUEST_RECEIVING)
        report_closing(connection, "the body of its request came too slowly");
    else if (connection->is_greeted && !connection->is_idle)
        report_closing(connection, "it sent no whole request within 15 seconds");
}

/* Does whatever is due. It is called for the socket, for the timer, and when the spool has room. */
static void serve(void *source)
{
    struct http_connection *connection = connection_of(source);
    if (!connection->relay)
        http_relay_feed(connection, (struct slice){0});
    if (connection->request)
        http_request_work(connection->request);
    if (wants_bytes(connection))
        read_once(connection);

    int64_t now = clock_steady();
    /*
     * libmicrohttpd may hold input or replies that it has not passed on, so it catches up before
     * anything is closed.
     */
    if (stage_of(connection) == REQUEST_REFUSED || find_deadline(connection) <= now ||
        find_relay_deadline(connection) <= now)
        http_relay_settle(connection);
    if (stage_of(connection) == REQUEST_REFUSED) {
        http_request_send_refusal(connection->request, &connection->transport);
        begin_closing(connection);
    }
    if (find_relay_deadline(connection) <= now)
        http_relay_close(connection);
    http_connection_review(connection);
    if (find_deadline(connection) <= now) {
        report_lateness(connection);
        close_connection(source);
    }
}

static void on_synced(struct source *source, size_t token, bool safe)
{
    if (connection_of(source)->request)
        http_request_note_sync(connection_of(source)->request, token, safe);
}

static void drain(struct source *source)
{
    connection_of(source)->is_stopping = true;
    http_connection_review(connection_of(source));
}

/*
 * Applies a reload to the connection. Even if the sender is no longer allowed, a request whose body
 * has arrived is still stored and answered.
 */
static void judge(struct source *source, const struct listeners *listeners)
{
    struct http_connection *connection = connection_of(source);
    if (connection->is_disallowed || connection->is_closing)
        return;
    const char *objection = carry_over_adopt(source, listeners, connection->origin.input,
                                             &connection->greeting, connection->transport.tls);
    if (objection) {
        disallow(connection, objection);
    } else {
        connection->was_adopted = true;
        connection->origin =
            input_origin(source->input, &connection->greeting.peer, connection->peer);
        if (connection->request)
            http_request_judge(connection->request);
    }
    http_connection_review(connection);
}

void http_connection_start(struct intake *intake, const struct connection_setup *setup)
{
    static const struct source_ops ops = {
        .drain = drain, .close = close_connection, .on_synced = on_synced, .judge = judge};
    struct http_connection *connection = memory_zeroed(sizeof *connection);
    connection->greeting.peer = setup->peer;
    connection->listener = setup->listener;
    connection->transport = (struct transport){.reactor = intake_reactor(intake), .fd = setup->fd};
    connection->origin = input_origin(setup->input, &setup->peer, connection->peer);
    connection->waits_since = clock_steady();
    connection->timer = reactor_on_timer(intake_reactor(intake), serve, &connection->source);
    intake_add_connection(intake, &connection->source, &ops, setup, connection->peer, serve);
    /* A reply may follow the handshake's last bytes or another reply, and must not wait. */
    setsockopt(setup->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    http_connection_review(connection);
}
