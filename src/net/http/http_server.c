#include "net/http/http_server.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/memory.h"

enum {
    MOST_CLIENTS = 128,
    ASSURED_CLIENTS = 4, /* so that monitoring works when senders have used up the descriptors */
    STALL_SECONDS = 60   /* for a client that has stopped reading */
};

#define REQUEST_TIMEOUT (15 * SECOND)
#define CLIENT_MEMORY (64 * KIB) /* which bounds a request's line and headers */

struct http_server {
    struct reactor *reactor;
    struct http_handler handler;
    struct buffer cert;
    struct buffer key;

    struct MHD_Daemon *daemon;
    struct event_handler *input;
    struct event_handler *timer;
    size_t client_count;
    bool closing;
};

/* The library's timeout starts again with every byte, so a request gets a deadline of its own. */
struct client {
    int fd;
    struct event_handler *deadline;
};

void http_server_run(struct http_server *server)
{
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG delay = 0;
    if (MHD_get_timeout(server->daemon, &delay) == MHD_YES)
        reactor_set_timer(server->timer, (int64_t)delay * MILLISECOND);
    else
        reactor_suspend(server->timer);
}

static void on_ready(void *server)
{
    http_server_run(server);
}

static void on_deadline(void *context)
{
    const struct client *client = context;
    shutdown(client->fd, SHUT_RDWR);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **kept,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;
    struct client *client = *kept;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *kept = client = memory_zeroed(sizeof *client);
        client->fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        client->deadline = reactor_on_timer(server->reactor, on_deadline, client);
        reactor_set_timer(client->deadline, REQUEST_TIMEOUT);
        descriptors_take(DESCRIPTORS_CONNECTIONS, true);
        server->client_count++;
    } else {
        server->client_count--;
        descriptors_give_back(DESCRIPTORS_CONNECTIONS);
        reactor_remove(&client->deadline);
        free(client);
    }
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* Called for the headers, for each part of a body, for the request's end, and after a resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_length, void **kept)
{
    (void)version;
    (void)body;
    struct http_server *server = context;
    if (server->closing)
        return MHD_NO;
    struct client *client = client_of(connection);
    bool stays_open = true;
    if (!*kept) {
        stays_open =
            server->handler.begin(server->handler.context, connection, client->fd, method, kept);
    } else if (*body_length) {
        *body_length = 0;
    } else {
        reactor_suspend(client->deadline);
        stays_open = server->handler.answer(*kept, path);
    }
    return stays_open ? MHD_YES : MHD_NO;
}

static void on_request_end(void *context, struct MHD_Connection *connection, void **kept,
                           enum MHD_RequestTerminationCode why)
{
    (void)why;
    const struct http_server *server = context;
    if (*kept)
        server->handler.end(*kept);
    *kept = NULL;
    reactor_set_timer(client_of(connection)->deadline, REQUEST_TIMEOUT);
}

static bool start_daemon(struct http_server *server, struct error *error)
{
    struct MHD_OptionItem tls[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, server->cert.data},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, server->key.data},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    bool has_tls = server->cert.length > 0;
    server->daemon = MHD_start_daemon(
        MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | MHD_USE_NO_LISTEN_SOCKET |
            (has_tls ? MHD_USE_TLS : 0U),
        0, NULL, NULL, on_request, server, MHD_OPTION_NOTIFY_CONNECTION, on_connection, server,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, server, MHD_OPTION_CONNECTION_MEMORY_LIMIT,
        CLIENT_MEMORY, MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)STALL_SECONDS, MHD_OPTION_ARRAY,
        has_tls ? tls : &tls[COUNT_OF(tls) - 1], MHD_OPTION_END);
    if (!server->daemon)
        return error_set(error, "libmicrohttpd could not start; check %sthe limit on open files",
                         has_tls ? "that GnuTLS can use cert and key, and " : "");
    int fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    server->input = reactor_on_input(server->reactor, fd, on_ready, server);
    server->timer = reactor_on_timer(server->reactor, on_ready, server);
    return true;
}

struct http_server *http_server_new(struct reactor *reactor, struct http_handler handler,
                                    struct http_certificate certificate, struct error *error)
{
    struct http_server *server = memory_zeroed(sizeof *server);
    *server = (struct http_server){.reactor = reactor, .handler = handler};
    buffer_append(&server->cert, certificate.cert);
    buffer_append(&server->key, certificate.key);
    if (start_daemon(server, error))
        return server;
    http_server_free(server);
    return NULL;
}

void http_server_free(struct http_server *server)
{
    if (!server)
        return;
    reactor_remove(&server->timer);
    reactor_remove(&server->input);
    if (server->daemon) {
        /* A resumed connection counts as suspended until the library has run once more. */
        server->closing = true;
        MHD_run(server->daemon);
        MHD_stop_daemon(server->daemon);
    }
    buffer_free(&server->key);
    buffer_free(&server->cert);
    free(server);
}

struct http_certificate http_server_certificate(const struct http_server *server)
{
    return (struct http_certificate){buffer_slice(&server->cert), buffer_slice(&server->key)};
}

bool http_server_has_room(const struct http_server *server)
{
    if (server->client_count >= MOST_CLIENTS ||
        !descriptors_take(DESCRIPTORS_CONNECTIONS, server->client_count < ASSURED_CLIENTS))
        return false;
    descriptors_give_back(DESCRIPTORS_CONNECTIONS); /* on_connection takes it for good */
    return true;
}

void http_server_add(struct http_server *server, int fd, const struct sockaddr *from,
                     socklen_t length)
{
    MHD_add_connection(server->daemon, fd, from, length);
    http_server_run(server);
}
