/* The socket pair between a connection and its reactor's libmicrohttpd. */
#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/diag.h"
#include "base/memory.h"
#include "input/http/http_connection_parts.h"

enum {
    ASSURED_RELAYS = 2, /* so that requests pass when connections have used up the descriptors */
    FEW_RELAYS = 32     /* up to so many are kept for a while between requests */
};

struct http_relay {
    struct http_server *server;
    struct http_client *client;
    int fd;
    struct event_handler *reader;
    struct event_handler *writer;
};

static void free_server(void *server)
{
    http_server_free(server);
}

static struct http_server *server_of(struct intake *intake, struct error *error)
{
    struct intake_http_slot *http_slot = intake_http_slot(intake);
    http_slot->free = free_server;
    if (!http_slot->data)
        http_slot->data = http_server_new(intake_reactor(intake), http_request_handler,
                                          (struct http_certificate){0}, error);
    return http_slot->data;
}

static void pass_replies(struct http_connection *connection)
{
    char *scratch = intake_scratch(connection->source.intake);
    ssize_t got = 0;
    while ((got = recv(connection->relay->fd, scratch, INTAKE_SCRATCH_SIZE, 0)) > 0)
        transport_send(&connection->transport, (struct slice){scratch, (size_t)got});
    if (got == 0 || errno != EAGAIN) {
        connection->is_closing = true;
        connection->waits_since = clock_steady();
        http_relay_close(connection);
    }
}

static void on_reply(void *connection)
{
    pass_replies(connection);
    http_connection_review(connection);
}

static void on_room(void *connection)
{
    http_relay_feed(connection, (struct slice){0});
    http_connection_review(connection);
}

static void on_request_change(void *context, bool has_ended)
{
    struct http_connection *connection = context;
    if (has_ended) {
        connection->is_idle = true;
        connection->waits_since = clock_steady();
    }
    http_connection_review(connection);
}

static bool open_relay(struct http_connection *connection)
{
    static struct diag_limit limit;
    struct error error;
    struct http_server *server = server_of(connection->source.intake, &error);
    if (server &&
        !descriptors_take(DESCRIPTORS_CONNECTIONS, http_server_clients(server) < ASSURED_RELAYS))
        return false;
    int ends[2];
    if (server && socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0, ends) != 0) {
        error_from_errno(&error, "cannot make a socket pair");
        descriptors_give_back(DESCRIPTORS_CONNECTIONS);
        server = NULL;
    }
    if (!server) {
        diag_limited(&limit, DIAG_WARNING, "HTTP requests wait: %s", error.text);
        return false;
    }
    struct reactor *reactor = connection->transport.reactor;
    struct http_relay *relay = connection->relay = memory_zeroed(sizeof *relay);
    *relay = (struct http_relay){.server = server, .fd = ends[0]};
    relay->reader = reactor_on_input(reactor, relay->fd, on_reply, connection);
    connection->request = http_request_new((struct http_sender){
        &connection->source, &connection->greeting.peer, &connection->origin, connection->listener,
        &connection->is_stopping, on_request_change, connection});
    relay->client = http_server_attach(server, ends[1], connection->request);
    http_request_set_client(connection->request, relay->client);
    return true;
}

void http_relay_feed(struct http_connection *connection, struct slice plain)
{
    struct buffer *unrelayed = &connection->unrelayed;
    if (plain.length == 0 && unrelayed->length == 0)
        return;
    if (unrelayed->length || !connection->relay) {
        buffer_append(unrelayed, plain);
        plain = buffer_slice(unrelayed);
    }
    if (!connection->relay && !open_relay(connection))
        return;
    struct http_relay *relay = connection->relay;
    ssize_t sent = send(relay->fd, plain.data, plain.length, MSG_NOSIGNAL);
    /* Any other failure means that the library has closed its end, which the reader will see. */
    size_t taken = sent >= 0 ? (size_t)sent : errno == EAGAIN ? 0 : plain.length;
    if (unrelayed->length)
        buffer_drop_front(unrelayed, taken);
    else
        buffer_append(unrelayed, slice_after(plain, taken));
    if (unrelayed->length == 0) {
        buffer_free(unrelayed);
        reactor_remove(&relay->writer);
    } else if (!relay->writer) {
        relay->writer =
            reactor_on_output(connection->transport.reactor, relay->fd, on_room, connection);
    }
    http_server_run(relay->server);
}

void http_relay_pace(const struct http_connection *connection)
{
    if (connection->relay)
        (connection->unread_since ? reactor_suspend : reactor_resume)(connection->relay->reader);
}

void http_relay_settle(struct http_connection *connection)
{
    if (!connection->relay)
        return;
    http_server_run(connection->relay->server);
    pass_replies(connection);
}

void http_relay_close(struct http_connection *connection)
{
    struct http_relay *relay = connection->relay;
    buffer_free(&connection->unrelayed);
    if (!relay)
        return;
    http_client_detach(relay->client);
    http_request_free(connection->request);
    reactor_remove(&relay->reader);
    reactor_remove(&relay->writer);
    close(relay->fd);
    descriptors_give_back(DESCRIPTORS_CONNECTIONS);
    free(relay);
    connection->relay = NULL;
    connection->request = NULL;
}

int64_t http_relay_patience(const struct http_connection *connection)
{
    bool is_crowded =
        http_server_clients(connection->relay->server) > FEW_RELAYS || descriptors_are_scarce();
    return is_crowded ? 10 * MILLISECOND : SECOND;
}
