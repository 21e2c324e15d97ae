#include "net/listening_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/files.h"
#include "net/address.h"
#include "net/unix_socket.h"

/* A sender that has vanished is given up after about three minutes. */
enum { KEEPALIVE_IDLE_SECONDS = 120, KEEPALIVE_INTERVAL_SECONDS = 10, KEEPALIVE_PROBES = 6 };
enum { SILENCE_SECONDS = KEEPALIVE_IDLE_SECONDS + KEEPALIVE_INTERVAL_SECONDS * KEEPALIVE_PROBES };

enum { IPV4_PREFIX_BITS = 96 }; /* of its mapped form */

union any_address {
    struct sockaddr_storage any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
};

static void set_option(int fd, int level, int option, int value)
{
    setsockopt(fd, level, option, &value, sizeof value);
}

static int get_option(int fd, int level, int option)
{
    int value = 0;
    socklen_t length = sizeof value;
    getsockopt(fd, level, option, &value, &length);
    return value;
}

void listening_socket_share_port(int fd, bool shares)
{
    set_option(fd, SOL_SOCKET, SO_REUSEPORT, shares);
}

int listening_socket_open(const struct endpoint *endpoint, const struct endpoint_address *address,
                          struct socket_options options)
{
    if (endpoint->scheme == SCHEME_UNIX)
        return unix_socket_bind(endpoint->host, SOCK_DGRAM, 0666);
    int fd = socket(address->address.ss_family, address->type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -1;
    if (address->address.ss_family == AF_INET6)
        set_option(fd, IPPROTO_IPV6, IPV6_V6ONLY, options.ipv6_only);
    /* On UDP, SO_REUSEADDR would let a second server take the port unnoticed. */
    set_option(fd, SOL_SOCKET, SO_REUSEADDR, address->type == SOCK_STREAM);
    listening_socket_share_port(fd, options.shares_port);
    if (bind(fd, (const struct sockaddr *)&address->address, address->length) != 0 ||
        (address->type == SOCK_STREAM && listen(fd, SOMAXCONN) != 0)) {
        files_close_quietly(fd);
        return -1;
    }
    listening_socket_share_port(fd, false);
    return fd;
}

void listening_socket_explain(const struct endpoint *endpoint, struct error *error)
{
    int cause = errno;
    struct endpoint_text url = endpoint_format(endpoint);
    errno = cause;
    error_from_errno(error, "cannot listen on %s", url.text);
    if (endpoint->scheme == SCHEME_UNIX)
        unix_socket_explain(error, endpoint->host);
    else if (cause == EADDRINUSE)
        error_add_fix(error,
                      "stop the program that has it (see `ss -ltunp sport = :%u`), or choose "
                      "another port",
                      endpoint->port);
    else if (cause == EACCES)
        error_add_fix(error, "use a port above 1023, or grant CAP_NET_BIND_SERVICE");
    else if (cause == EADDRNOTAVAIL || cause == EAFNOSUPPORT)
        error_add_fix(error, "use an address of this machine, or 0.0.0.0 for all of them");
}

void listening_socket_tune(int fd, int type)
{
    fcntl(fd, F_SETFL, O_NONBLOCK);
    if (type != SOCK_STREAM)
        return;
    /* Accepted connections inherit these. */
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_IDLE_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, KEEPALIVE_INTERVAL_SECONDS);
    set_option(fd, IPPROTO_TCP, TCP_KEEPCNT, KEEPALIVE_PROBES);
    /*
     * Keepalive sends no probe while a reply is unacknowledged, and TCP would retransmit that reply
     * for a quarter of an hour. This applies the same time limit to that case.
     */
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, SILENCE_SECONDS * 1000);
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
}

bool listening_socket_identify(int fd, struct endpoint_address *address)
{
    *address = (struct endpoint_address){.type = get_option(fd, SOL_SOCKET, SO_TYPE),
                                         .length = sizeof address->address};
    return getsockname(fd, (struct sockaddr *)&address->address, &address->length) == 0 &&
           (address->type == SOCK_DGRAM || get_option(fd, SOL_SOCKET, SO_ACCEPTCONN));
}

uint16_t listening_socket_port(const struct endpoint_address *address)
{
    const union any_address as = {address->address};
    if (as.any.ss_family == AF_UNIX)
        return 0;
    return ntohs(as.any.ss_family == AF_INET ? as.v4.sin_port : as.v6.sin6_port);
}

/* Compares the files as well as the paths, since /dev/log is often a link. */
static bool same_path(const struct endpoint_address *a, const struct endpoint_address *b)
{
    struct endpoint one = listening_socket_describe(a, SCHEME_UNIX);
    struct endpoint other = listening_socket_describe(b, SCHEME_UNIX);
    struct stat first;
    struct stat second;
    return strcmp(one.host, other.host) == 0 ||
           (stat(one.host, &first) == 0 && stat(other.host, &second) == 0 &&
            first.st_dev == second.st_dev && first.st_ino == second.st_ino);
}

static struct address host_of(const struct endpoint_address *address, bool loosely)
{
    struct address host = address_from_socket(&address->address);
    struct address any_ipv4 = address_from_ipv4((const uint8_t[4]){0});
    return loosely && memcmp(&host, &any_ipv4, sizeof host) == 0 ? (struct address){0} : host;
}

bool listening_socket_same(const struct endpoint_address *a, const struct endpoint_address *b,
                           bool loosely)
{
    bool is_unix = a->address.ss_family == AF_UNIX;
    if (a->type != b->type || is_unix != (b->address.ss_family == AF_UNIX))
        return false;
    if (is_unix)
        return same_path(a, b);
    struct address one = host_of(a, loosely);
    struct address other = host_of(b, loosely);
    return listening_socket_port(a) == listening_socket_port(b) &&
           memcmp(&one, &other, sizeof one) == 0;
}

enum socket_fit listening_socket_fit(int fd, const struct endpoint_address *bound,
                                     const struct endpoint_address *local)
{
    struct address wanted = host_of(local, false);
    struct address host = host_of(bound, false);
    if (memcmp(&host, &wanted, sizeof host) == 0)
        return SOCKET_FIT_EXACT;
    host = host_of(bound, true);
    if (memcmp(&host, &(struct address){0}, sizeof host) != 0)
        return SOCKET_FIT_NONE;
    struct network all_ipv4 = {address_from_ipv4((const uint8_t[4]){0}), IPV4_PREFIX_BITS};
    bool is_ipv4 = network_contains(&all_ipv4, &wanted);
    if (is_ipv4 == (bound->address.ss_family == AF_INET))
        return SOCKET_FIT_FAMILY;
    return is_ipv4 && !get_option(fd, IPPROTO_IPV6, IPV6_V6ONLY) ? SOCKET_FIT_ANY : SOCKET_FIT_NONE;
}

struct endpoint listening_socket_describe(const struct endpoint_address *address,
                                          enum scheme scheme)
{
    const union any_address as = {address->address};
    struct endpoint endpoint = {.scheme = scheme, .port = listening_socket_port(address)};
    struct address host = address_from_socket(&address->address);
    if (as.any.ss_family == AF_UNIX) {
        endpoint.scheme = SCHEME_UNIX;
        snprintf(endpoint.host, sizeof endpoint.host, "%.*s", (int)sizeof as.local.sun_path,
                 as.local.sun_path);
    } else {
        address_format(&host, endpoint.host);
    }
    return endpoint;
}
