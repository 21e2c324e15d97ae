#include "input/listeners.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/address.h"
#include "base/diag.h"
#include "base/memory.h"
#include "base/unix_socket.h"
#include "input/datagram_handler.h"
#include "input/logging_acceptor.h"

/* A sender that has vanished is given up after about three minutes. */
enum { KEEPALIVE_IDLE_SECONDS = 120, KEEPALIVE_INTERVAL_SECONDS = 10, KEEPALIVE_PROBES = 6 };

struct listener {
    const struct input *input;
    const struct endpoint *endpoint;
    struct endpoint_address address;
    int fd;
};

struct listeners {
    struct listener *items;
    size_t count;
};

static uint16_t port_of(const struct sockaddr_storage *address)
{
    const union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } as = {*address};
    return ntohs(address->ss_family == AF_INET ? as.v4.sin_port : as.v6.sin6_port);
}

static void resolve(struct listeners *all, const struct input *input,
                    const struct endpoint *endpoint, struct problems *problems)
{
    struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES];
    struct error error;
    size_t count = endpoint_resolve(endpoint, addresses, &error);
    if (count == 0)
        problems_add(problems, input->listen.place, "%s", error.text);
    for (size_t i = 0; i < count; i++) {
        /* A hosts file may list one address twice. */
        if (i > 0 && memcmp(&addresses[i], &addresses[i - 1], sizeof addresses[i]) == 0)
            continue;
        all->items = memory_resize(all->items, all->count + 1, sizeof *all->items);
        all->items[all->count++] = (struct listener){input, endpoint, addresses[i], -1};
    }
}

/* [::] takes IPv4 too, unless IPv4 has a listener of its own on that port. */
static bool has_ipv4_twin(const struct listeners *all, const struct listener *listener)
{
    for (size_t i = 0; i < all->count; i++) {
        const struct listener *other = &all->items[i];
        if (other->address.address.ss_family == AF_INET &&
            other->address.type == listener->address.type && other->endpoint->port &&
            other->endpoint->port == listener->endpoint->port)
            return true;
    }
    return false;
}

static bool set_option(int fd, int level, int option, int value)
{
    return setsockopt(fd, level, option, &value, sizeof value) == 0;
}

/* Accepted connections inherit these. */
static void tune_for_connections(int fd)
{
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

static bool open_socket(const struct listeners *all, struct listener *listener)
{
    const struct endpoint_address *at = &listener->address;
    if (listener->endpoint->scheme == SCHEME_UNIX) {
        listener->fd = unix_socket_bind(listener->endpoint->host, SOCK_DGRAM, 0666);
        return listener->fd >= 0;
    }
    int fd = socket(at->address.ss_family, at->type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    listener->fd = fd;
    if (fd < 0)
        return false;
    if (at->address.ss_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, has_ipv4_twin(all, listener));
    /* For UDP this would let a second server take the port unnoticed. */
    if (at->type == SOCK_STREAM)
        set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
    return bind(fd, (const struct sockaddr *)&at->address, at->length) == 0 &&
           (at->type != SOCK_STREAM || listen(fd, SOMAXCONN) == 0);
}

static void explain_failure(const struct listener *listener, struct problems *problems)
{
    struct error error;
    int cause = errno;
    struct endpoint_text url = endpoint_format(listener->endpoint);
    errno = cause;
    error_from_errno(&error, "cannot listen on %s", url.text);
    if (listener->endpoint->scheme == SCHEME_UNIX)
        unix_socket_explain(&error, listener->endpoint->host);
    else if (cause == EADDRINUSE)
        error_add_fix(&error,
                      "stop the program that has it (see `ss -ltunp sport = :%u`), or choose "
                      "another port",
                      listener->endpoint->port);
    else if (cause == EACCES)
        error_add_fix(&error, "use a port above 1023, or grant CAP_NET_BIND_SERVICE");
    else if (cause == EADDRNOTAVAIL || cause == EAFNOSUPPORT)
        error_add_fix(&error, "use an address of this machine, or 0.0.0.0 for all of them");
    problems_add(problems, listener->input->listen.place, "%s", error.text);
}

/* With the port that the kernel picked, and the address that a name led to. */
static struct endpoint bound_endpoint(const struct listener *listener)
{
    struct endpoint bound = *listener->endpoint;
    struct sockaddr_storage name = {0};
    socklen_t length = sizeof name;
    if (bound.scheme != SCHEME_UNIX &&
        getsockname(listener->fd, (struct sockaddr *)&name, &length) == 0) {
        struct address address = address_from_socket(&name);
        address_format(&address, bound.host);
        bound.port = port_of(&name);
    }
    return bound;
}

static void start(struct intake *intake, const struct listener *listener)
{
    struct endpoint bound = bound_endpoint(listener);
    int fd = listener->fd;
    if (listener->address.type == SOCK_STREAM) {
        tune_for_connections(fd);
        logging_acceptor_start(intake, listener->input, fd, endpoint_is_tls(&bound));
    } else {
        datagram_handler_start(intake, listener->input, fd, bound.scheme == SCHEME_UNIX);
    }
    diag(DIAG_INFO, "input \"%s\" is listening on %s", listener->input->name,
         endpoint_format(&bound).text);
}

bool listeners_start(struct intake *intake, const struct input *inputs, size_t input_count,
                     struct problems *problems)
{
    size_t problems_before = problems->count;
    struct listeners all = {0};
    for (const struct input *input = inputs; input < inputs + input_count; input++) {
        for (size_t i = 0; i < input->listen.count; i++)
            resolve(&all, input, &input->listen.items[i], problems);
    }
    for (size_t i = 0; i < all.count; i++) {
        if (!open_socket(&all, &all.items[i]))
            explain_failure(&all.items[i], problems);
    }
    bool opened = problems->count == problems_before;
    for (size_t i = 0; i < all.count; i++) {
        if (opened)
            start(intake, &all.items[i]);
        else if (all.items[i].fd >= 0)
            close(all.items[i].fd);
    }
    free(all.items);
    return opened;
}
