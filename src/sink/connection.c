#include "sink/connection.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"

#define CONNECT_TIMEOUT (10 * SECOND)

enum {
    LARGEST_UDP_DATAGRAM = 65507,
    LARGEST_UNIX_DATAGRAM = MIB, /* the kernel may find no memory in one piece for more */
    UNIX_OVERHEAD = 32,          /* unix(7): a datagram may be this much less than SO_SNDBUF */
    MOST_READS = 32, /* at one check, so that a talkative receiver cannot hold the sink */
};

struct connection {
    const struct endpoint *to;
    struct sink_link *link;
    int fd;
    size_t largest_datagram;
    uint64_t sent;

    /* UDP: the first `settled` bytes were not refused, and `watched` had gone by `watch_start`. */
    uint64_t settled;
    uint64_t watched;
    int64_t watch_start;
};

static bool explain(const struct endpoint *to, const char *action, struct error *error)
{
    int cause = errno;
    struct endpoint_text url = endpoint_format(to);
    errno = cause;
    error_from_errno(error, "cannot %s %s", action, url.text);
    switch (cause) {
    case ECANCELED:
        return false;
    case EACCES:
    case EPERM:
        return error_add_fix(error, "let the user that runs logpond send there");
    case EPROTOTYPE:
        return error_add_fix(error, "that is a stream socket: name a datagram socket");
    default:
        return error_add_fix(error, "check the address, and that the receiver is running");
    }
}

/* Takes the error that the network left on the socket, if any, into errno. */
static bool is_sound(int fd)
{
    int cause = 0;
    socklen_t length = sizeof cause;
    if (getsockopt(fd, SOL_SOCKET, SO_ERROR, &cause, &length) != 0)
        return false;
    errno = cause;
    return cause == 0;
}

static bool connect_socket(int fd, const struct endpoint_address *address, struct sink_link *link)
{
    if (connect(fd, (const struct sockaddr *)&address->address, address->length) == 0)
        return true;
    return errno == EINPROGRESS && sink_wait(link, fd, POLLOUT, CONNECT_TIMEOUT) && is_sound(fd);
}

/* Connecting a UDP socket asks nobody. An empty datagram does, and holds no record. */
static bool probe(int fd, struct sink_link *link)
{
    if (send(fd, "", 0, 0) < 0)
        return false;
    return sink_wait(link, fd, 0, CONNECTION_REFUSAL_TIME) ? is_sound(fd) : errno == ETIMEDOUT;
}

/* Gives a connected socket, or -1 with the cause in errno. */
static int dial(const struct endpoint_address *address, bool needs_probe, struct sink_link *link)
{
    int fd = socket(address->address.ss_family, address->type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect_socket(fd, address, link) && (!needs_probe || probe(fd, link))))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static void tune(struct connection *connection)
{
    int value = 1;
    socklen_t length = sizeof value;
    switch (connection->to->scheme) {
    case SCHEME_TCP:
        /* Writes come in batches already. */
        setsockopt(connection->fd, IPPROTO_TCP, TCP_NODELAY, &value, length);
        setsockopt(connection->fd, SOL_SOCKET, SO_KEEPALIVE, &value, length);
        break;
    case SCHEME_UDP:
        connection->largest_datagram = LARGEST_UDP_DATAGRAM;
        break;
    case SCHEME_UNIX:
        getsockopt(connection->fd, SOL_SOCKET, SO_SNDBUF, &value, &length);
        value -= UNIX_OVERHEAD;
        connection->largest_datagram =
            value < LARGEST_UNIX_DATAGRAM ? (size_t)value : LARGEST_UNIX_DATAGRAM;
        break;
    }
}

struct connection *connection_open(const struct endpoint *to, struct sink_link *link,
                                   struct error *error)
{
    struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES];
    size_t count = endpoint_resolve(to, addresses, error);
    for (size_t i = 0; i < count; i++) {
        int fd = dial(&addresses[i], to->scheme == SCHEME_UDP && i + 1 < count, link);
        if (fd >= 0) {
            struct connection *connection = memory_zeroed(sizeof *connection);
            *connection = (struct connection){.to = to, .link = link, .fd = fd};
            tune(connection);
            return connection;
        }
        explain(to, "connect to", error);
        if (error->code == ECANCELED)
            break;
    }
    return NULL;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    if (connection->to->scheme == SCHEME_TCP && connection_in_doubt(connection) > 0) {
        struct linger reset = {.l_onoff = 1, .l_linger = 0};
        setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    }
    close(connection->fd);
    free(connection);
}

size_t connection_send(struct connection *connection, struct slice bytes, struct error *error)
{
    do {
        ssize_t taken = send(connection->fd, bytes.data, bytes.length, MSG_NOSIGNAL);
        if (taken > 0) {
            connection->sent += (uint64_t)taken;
            return (size_t)taken;
        }
    } while (errno == EAGAIN && sink_wait(connection->link, connection->fd, POLLOUT, NEVER));
    explain(connection->to, "send to", error);
    return 0;
}

size_t connection_largest_datagram(const struct connection *connection)
{
    return connection->largest_datagram;
}

static bool check_tcp(const struct connection *connection, struct error *error)
{
    /* Whatever the receiver says is thrown away, or it would hide the end that follows it. */
    char chatter[4096];
    ssize_t got = 1;
    for (int reads = 0; got > 0 && reads < MOST_READS; reads++)
        got = recv(connection->fd, chatter, sizeof chatter, 0);
    if (got == 0)
        return error_set(error, "%s closed the connection; if that goes on, see the receiver's log",
                         endpoint_format(connection->to).text);
    return got > 0 || errno == EAGAIN || explain(connection->to, "send to", error);
}

static bool check_udp(struct connection *connection, struct error *error)
{
    int64_t now = clock_steady();
    if (!is_sound(connection->fd))
        return explain(connection->to, "send to", error);
    if (now - connection->watch_start >= CONNECTION_REFUSAL_TIME)
        connection->settled = connection->watched;
    if (connection->settled == connection->watched) {
        connection->watched = connection->sent;
        connection->watch_start = now;
    }
    return true;
}

bool connection_check(struct connection *connection, struct error *error)
{
    switch (connection->to->scheme) {
    case SCHEME_TCP:
        return check_tcp(connection, error);
    case SCHEME_UDP:
        return check_udp(connection, error);
    default:
        return true;
    }
}

uint64_t connection_in_doubt(const struct connection *connection)
{
    int unacknowledged = 0;
    switch (connection->to->scheme) {
    case SCHEME_TCP:
        return ioctl(connection->fd, SIOCOUTQ, &unacknowledged) == 0 ? (uint64_t)unacknowledged
                                                                     : connection->sent;
    case SCHEME_UDP:
        return connection->sent - connection->settled;
    default:
        return 0;
    }
}

bool connection_settle(struct connection *connection, struct error *error)
{
    /* No event tells of an acknowledgement. */
    int64_t pause = MILLISECOND;
    while (connection_in_doubt(connection) > 0) {
        if (!sink_wait(connection->link, -1, 0, pause) && errno != ETIMEDOUT)
            return explain(connection->to, "send to", error);
        if (!connection_check(connection, error))
            return connection_in_doubt(connection) == 0;
        pause = pause < CONNECTION_REFUSAL_TIME / 2 ? 2 * pause : pause;
    }
    return true;
}
