#include "net/http/http_server.h"

#include <limits.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/descriptors.h"
#include "base/memory.h"

enum {
    MOST_CLIENTS = 128,
    ASSURED_CLIENTS = 4, /* so that monitoring works when senders have used up the descriptors */
    RUNS_A_TURN = 8,     /* each reads once from every connection that is ready */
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
    struct http_client *attaching;
    bool has_resumed;
    bool closing;
};

struct http_client {
    struct http_server *server;
    struct MHD_Connection *connection; /* NULL once the library has closed it */
    int fd;
    /* The library's timeout starts again with every byte, so a request gets a deadline of its own.
     * An attached client has none. */
    struct event_handler *deadline;
    void *owner; /* while it is attached */
    bool is_detached;
    bool is_suspended;
};

struct slice http_header(struct MHD_Connection *connection, const char *name)
{
    return slice_from_text(MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name));
}

void http_server_run(struct http_server *server)
{
    MHD_UNSIGNED_LONG_LONG delay = 0;
    bool is_timed = true;
    for (int i = 0; i < RUNS_A_TURN && is_timed && delay == 0; i++) {
        server->has_resumed = false;
        MHD_run(server->daemon);
        is_timed = server->has_resumed || MHD_get_timeout(server->daemon, &delay) == MHD_YES;
    }
    if (is_timed)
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
    const struct http_client *client = context;
    shutdown(client->fd, SHUT_RDWR);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **kept,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;
    struct http_client *client = *kept;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        *kept = client = server->attaching ? server->attaching : memory_zeroed(sizeof *client);
        client->connection = connection;
        client->fd =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        if (!client->owner) {
            MHD_set_connection_option(connection, MHD_CONNECTION_OPTION_TIMEOUT,
                                      (unsigned)STALL_SECONDS);
            client->deadline = reactor_on_timer(server->reactor, on_deadline, client);
            reactor_set_timer(client->deadline, REQUEST_TIMEOUT);
        }
        descriptors_take(DESCRIPTORS_CONNECTIONS, true);
        server->client_count++;
    } else {
        server->client_count--;
        descriptors_give_back(DESCRIPTORS_CONNECTIONS);
        reactor_remove(&client->deadline);
        client->connection = NULL;
        if (!client->owner)
            free(client);
    }
}

static struct http_client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

/* Called for the headers, for each part of a body, for the request's end, and after a resume. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection,
                                  const char *path, const char *method, const char *version,
                                  const char *body, size_t *body_length, void **kept)
{
    struct http_server *server = context;
    struct http_client *client = client_of(connection);
    if (server->closing || client->is_detached)
        return MHD_NO;
    bool stays_open = true;
    if (!*kept) {
        stays_open = server->handler.begin(
            client->owner ? client->owner : server->handler.context,
            &(struct http_start){connection, client->fd, method, path, version}, kept);
    } else if (*body_length) {
        if (server->handler.take)
            server->handler.take(*kept, (struct slice){body, *body_length});
        *body_length = 0;
    } else {
        if (client->deadline)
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
    const struct http_client *client = client_of(connection);
    if (*kept && !client->is_detached)
        server->handler.end(*kept);
    *kept = NULL;
    if (client->deadline)
        reactor_set_timer(client->deadline, REQUEST_TIMEOUT);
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
        CLIENT_MEMORY, MHD_OPTION_CONNECTION_LIMIT, (unsigned)INT_MAX, MHD_OPTION_ARRAY,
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

size_t http_server_clients(const struct http_server *server)
{
    return server->client_count;
}

struct http_client *http_server_attach(struct http_server *server, int fd, void *owner)
{
    struct http_client *client = server->attaching = memory_zeroed(sizeof *client);
    *client = (struct http_client){.server = server, .owner = owner};
    struct sockaddr nowhere = {.sa_family = AF_UNIX};
    MHD_add_connection(server->daemon, fd, &nowhere, sizeof nowhere);
    /* Later versions of the library start a connection only when they next run. */
    if (!client->connection)
        http_server_run(server);
    server->attaching = NULL;
    return client;
}

static void run_soon(struct http_server *server)
{
    server->has_resumed = true;
    reactor_set_timer(server->timer, 0);
}

void http_client_detach(struct http_client *client)
{
    if (!client->connection) {
        free(client);
        return;
    }
    client->owner = NULL;
    client->is_detached = true;
    /*
     * libmicrohttpd can miss an end of file that arrives together with data, so a short timeout
     * makes sure that it closes the connection.
     */
    MHD_set_connection_option(client->connection, MHD_CONNECTION_OPTION_TIMEOUT, 1U);
    http_client_resume(client);
    run_soon(client->server);
}

void http_client_suspend(struct http_client *client)
{
    client->is_suspended = true;
    MHD_suspend_connection(client->connection);
}

void http_client_resume(struct http_client *client)
{
    if (!client->is_suspended)
        return;
    client->is_suspended = false;
    MHD_resume_connection(client->connection);
    run_soon(client->server);
}
