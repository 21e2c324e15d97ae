#include "sink/syslog/dial.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

bool dial_explain(const struct endpoint *to, const char *action, struct error *error)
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

bool dial_is_sound(int fd)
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
    return errno == EINPROGRESS && sink_wait(link, fd, POLLOUT, DIAL_TIMEOUT) && dial_is_sound(fd);
}

/* Connecting a UDP socket sends nothing, so an empty datagram tests whether anything listens. */
static bool probe(int fd, struct sink_link *link)
{
    if (send(fd, "", 0, 0) < 0)
        return false;
    return sink_wait(link, fd, 0, DIAL_REFUSAL_TIME) ? dial_is_sound(fd) : errno == ETIMEDOUT;
}

/* Gives a connected socket, or -1 with the cause in errno. */
static int dial_address(const struct endpoint_address *address, bool needs_probe,
                        struct sink_link *link)
{
    int fd = socket(address->address.ss_family, address->type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || (connect_socket(fd, address, link) && (!needs_probe || probe(fd, link))))
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

static void tune_stream(int fd)
{
    /* Writes come in batches already, so Nagle's algorithm would only delay them. */
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    /* Keepalives start soon enough that a firewall does not forget a quiet connection. */
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, 120);
}

int dial(const struct endpoint *to, struct sink_link *link, struct error *error)
{
    struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES];
    size_t count = endpoint_resolve(to, addresses, error);
    for (size_t i = 0; i < count; i++) {
        int fd = dial_address(&addresses[i], to->scheme == SCHEME_UDP && i + 1 < count, link);
        if (fd >= 0) {
            if (!endpoint_is_datagram(to))
                tune_stream(fd);
            return fd;
        }
        dial_explain(to, "connect to", error);
        if (error->code == ECANCELED)
            break;
    }
    return -1;
}
