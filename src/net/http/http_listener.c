#include "net/http/http_listener.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "net/listening_socket.h"

#define BACK_OFF (100 * MILLISECOND)

struct http_listener {
    int fd;
    struct endpoint asked;
    struct endpoint bound;
    struct http_server *server;
    struct event_handler *acceptor;
    struct event_handler *back_off_timer;
};

static void on_connection(void *context)
{
    struct http_listener *listener = context;
    if (http_server_has_room(listener->server)) {
        struct sockaddr_storage from;
        socklen_t length = sizeof from;
        int fd =
            accept4(listener->fd, (struct sockaddr *)&from, &length, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0)
            http_server_add(listener->server, fd, (struct sockaddr *)&from, length);
        if (fd >= 0 || errno == EAGAIN)
            return;
    }
    /* The connection waits in the queue, so without a pause the loop would spin. */
    reactor_suspend(listener->acceptor);
    reactor_set_timer(listener->back_off_timer, BACK_OFF);
}

static void on_back_off_timer(void *context)
{
    struct http_listener *listener = context;
    reactor_resume(listener->acceptor);
}

static int open_socket(const struct endpoint *endpoint, const struct http_listener *replaced,
                       struct error *error)
{
    struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES];
    if (!endpoint_resolve(endpoint, addresses, error))
        return -1;
    bool shares = replaced && replaced->bound.port == endpoint->port;
    if (shares)
        listening_socket_share_port(replaced->fd, true);
    int fd =
        listening_socket_open(endpoint, addresses, (struct socket_options){.shares_port = shares});
    if (fd < 0)
        listening_socket_explain(endpoint, error);
    if (shares)
        listening_socket_share_port(replaced->fd, false);
    return fd;
}

struct http_listener *http_listener_open(struct reactor *reactor, const struct endpoint *endpoint,
                                         const struct http_listener *replaced, struct error *error)
{
    int fd = open_socket(endpoint, replaced, error);
    if (fd < 0)
        return NULL;
    listening_socket_tune(fd, SOCK_STREAM);
    struct endpoint_address address;
    listening_socket_identify(fd, &address);
    struct http_listener *listener = memory_zeroed(sizeof *listener);
    *listener = (struct http_listener){
        .fd = fd, .asked = *endpoint, .bound = listening_socket_describe(&address, SCHEME_TCP)};
    listener->acceptor = reactor_on_input(reactor, fd, on_connection, listener);
    listener->back_off_timer = reactor_on_timer(reactor, on_back_off_timer, listener);
    reactor_suspend(listener->acceptor);
    return listener;
}

void http_listener_free(struct http_listener *listener)
{
    if (!listener)
        return;
    reactor_remove(&listener->back_off_timer);
    reactor_remove(&listener->acceptor);
    close(listener->fd);
    free(listener);
}

bool http_listener_fits(const struct http_listener *listener, const struct endpoint *endpoint)
{
    return strcmp(listener->asked.host, endpoint->host) == 0 &&
           (endpoint->port == listener->asked.port || endpoint->port == listener->bound.port);
}

struct endpoint http_listener_endpoint(const struct http_listener *listener)
{
    return listener->bound;
}

void http_listener_serve(struct http_listener *listener, struct http_server *server)
{
    listener->server = server;
    reactor_resume(listener->acceptor);
}
