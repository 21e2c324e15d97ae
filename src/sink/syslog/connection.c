#include "sink/syslog/connection.h"

#include <errno.h>
#include <linux/sockios.h>
#include <linux/tcp.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    LARGEST_UDP_DATAGRAM = 65507,
    LARGEST_UNIX_DATAGRAM = MIB, /* the kernel may find no memory in one piece for more */
    UNIX_OVERHEAD = 32,          /* unix(7): a datagram may be this much less than SO_SNDBUF */
    LARGEST_TLS_RECORD = 16 * KIB,
    READ_SIZE = 16 * KIB,
    MOST_UNANSWERED_PROBES = 2, /* Linux answers at most two in a second */
    MOST_READS = 8, /* at one check, so that a talkative receiver cannot hold the sink */
};

struct connection {
    const struct endpoint *to;
    struct sink_link *link;
    int fd;
    size_t largest_datagram;
    uint64_t sent; /* these two count bytes on the wire */
    uint64_t received;

    struct tls_session *tls;
    struct buffer encrypted; /* TLS output that is not yet sent */
};

static bool explain_tls(const struct connection *connection, const struct error *cause,
                        struct error *error)
{
    error_set(error, "TLS with %s failed: %s; %s", endpoint_format(connection->to).text,
              cause->text,
              tls_was_asked_for_certificate(connection->tls) && tls_is_established(connection->tls)
                  ? "give a cert and key that the receiver accepts"
                  : "check the address, and that ca, cert and key suit the receiver");
    error->code = EPROTO;
    return false;
}

static bool explain_closing(const struct connection *connection, struct error *error)
{
    error_set(error, "%s closed the connection; if that goes on, see the receiver's log",
              endpoint_format(connection->to).text);
    if (connection->tls ? !tls_is_established(connection->tls)
                        : connection->received == 0 && endpoint_is_relp(connection->to))
        error_add_fix(error, "check that both ends use TLS, or neither");
    error->code = ESHUTDOWN;
    return false;
}

static bool send_on_wire(struct connection *connection, struct slice bytes, size_t *taken,
                         struct error *error)
{
    ssize_t count = send(connection->fd, bytes.data, bytes.length, MSG_NOSIGNAL);
    *taken = count > 0 ? (size_t)count : 0;
    connection->sent += *taken;
    return count >= 0 || errno == EAGAIN || dial_explain(connection->to, "send to", error);
}

static bool send_encrypted(struct connection *connection, struct error *error)
{
    if (connection->encrypted.length == 0)
        return true;
    size_t taken = 0;
    bool sound = send_on_wire(connection, buffer_slice(&connection->encrypted), &taken, error);
    buffer_drop_front(&connection->encrypted, taken);
    return sound;
}

static bool decrypt(struct connection *connection, struct slice bytes, struct buffer *heard,
                    struct error *error)
{
    struct error cause;
    enum tls_status status = tls_receive(connection->tls, bytes, heard, &cause);
    if (status == TLS_FAILED) {
        send_encrypted(connection, error); /* the alert, so that the receiver can log the cause */
        return explain_tls(connection, &cause, error);
    }
    return status == TLS_OPEN || explain_closing(connection, error);
}

static bool receive(struct connection *connection, struct buffer *heard, struct error *error)
{
    char bytes[READ_SIZE];
    for (int reads = 0; reads < MOST_READS; reads++) {
        ssize_t got = recv(connection->fd, bytes, sizeof bytes, 0);
        if (got < 0)
            return errno == EAGAIN || dial_explain(connection->to, "send to", error);
        if (got == 0)
            return explain_closing(connection, error);
        connection->received += (uint64_t)got;
        struct slice piece = {bytes, (size_t)got};
        if (!connection->tls)
            buffer_append(heard, piece);
        else if (!decrypt(connection, piece, heard, error))
            return false;
    }
    return true;
}

bool connection_check(struct connection *connection, struct buffer *heard, struct error *error)
{
    if (!endpoint_is_datagram(connection->to))
        return receive(connection, heard, error) && send_encrypted(connection, error);
    return connection->to->scheme != SCHEME_UDP || dial_is_sound(connection->fd) ||
           dial_explain(connection->to, "send to", error);
}

bool connection_send(struct connection *connection, struct slice bytes, size_t *taken,
                     struct error *error)
{
    if (!connection->tls)
        return send_on_wire(connection, bytes, taken, error);
    *taken = 0;
    if (connection->encrypted.length > 0)
        return true;
    bytes = slice_head(bytes, 4 * (size_t)LARGEST_TLS_RECORD);
    struct error cause;
    if (!tls_send(connection->tls, bytes, &cause))
        return explain_tls(connection, &cause, error);
    *taken = bytes.length;
    return send_encrypted(connection, error);
}

size_t connection_largest_datagram(const struct connection *connection)
{
    return connection->largest_datagram;
}

struct pollfd connection_watch(const struct connection *connection, bool more_to_send)
{
    int input = endpoint_is_datagram(connection->to) ? 0 : POLLIN;
    int output = more_to_send || connection->encrypted.length > 0 ? POLLOUT : 0;
    return (struct pollfd){.fd = input || output ? connection->fd : -1,
                           .events = (short)(input | output)};
}

bool connection_listen(struct connection *connection, struct buffer *heard, int64_t deadline,
                       struct error *error)
{
    struct pollfd watch = connection_watch(connection, false);
    int64_t left = deadline - clock_steady();
    errno = ETIMEDOUT;
    if (left <= 0 || !sink_wait(connection->link, watch.fd, watch.events, left))
        return dial_explain(connection->to, "get an answer from", error);
    return connection_check(connection, heard, error);
}

/* Whether the receiver's TCP window is closed. If probes go unanswered, the reported size is out
 * of date and does not count. */
static bool is_window_closed(int fd)
{
    struct tcp_info info = {0};
    socklen_t length = sizeof info;
    return getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &length) == 0 &&
           info.tcpi_snd_wnd < info.tcpi_snd_mss && info.tcpi_probes <= MOST_UNANSWERED_PROBES;
}

struct connection_progress connection_progress(const struct connection *connection)
{
    if (endpoint_is_datagram(connection->to))
        return (struct connection_progress){.arrived = connection->sent};
    int queued = 0;
    uint64_t on_wire =
        ioctl(connection->fd, SIOCOUTQ, &queued) == 0 ? (uint64_t)queued : connection->sent;
    uint64_t count = on_wire + connection->encrypted.length;
    /* Encryption only adds bytes, but none of a TLS record can be read until all of it is there. */
    return (struct connection_progress){
        .on_the_way = connection->tls && count > 0 ? count + LARGEST_TLS_RECORD : count,
        .arrived = connection->sent - on_wire,
        .is_receiver_full = on_wire > 0 && is_window_closed(connection->fd)};
}

/* Throws away what the receiver says, until the deadline or a failure, and gives that error's code.
 */
static int drain_input(struct connection *connection, int64_t deadline, struct error *error)
{
    struct buffer ignored = {0};
    while (connection_listen(connection, &ignored, deadline, error))
        ignored.length = 0;
    buffer_free(&ignored);
    return error->code;
}

static int end_stream(struct connection *connection, int64_t deadline, struct error *error)
{
    if (connection->tls)
        tls_end(connection->tls);
    if (!send_encrypted(connection, error))
        return error->code;
    shutdown(connection->fd, SHUT_WR);
    return drain_input(connection, deadline, error);
}

bool connection_end(struct connection *connection, int64_t deadline, struct error *error)
{
    if (endpoint_is_datagram(connection->to))
        return true;
    int outcome = end_stream(connection, deadline, error);
    return outcome == ESHUTDOWN || outcome == ETIMEDOUT || outcome == ECANCELED;
}

bool connection_is_read(struct connection *connection, int64_t deadline)
{
    struct error error;
    return end_stream(connection, deadline, &error) == ESHUTDOWN;
}

static bool shake_hands(struct connection *connection, struct tls_context *tls, struct error *error)
{
    connection->tls = tls_connect(tls, connection->to->host, &connection->encrypted);
    int64_t deadline = clock_steady() + DIAL_TIMEOUT;
    struct buffer ignored = {0};
    bool sound = decrypt(connection, (struct slice){0}, &ignored, error);
    while (sound && !tls_is_established(connection->tls))
        sound = connection_listen(connection, &ignored, deadline, error);
    buffer_free(&ignored);
    return sound;
}

static size_t find_largest_datagram(const struct endpoint *to, int fd)
{
    if (to->scheme != SCHEME_UNIX)
        return to->scheme == SCHEME_UDP ? LARGEST_UDP_DATAGRAM : SIZE_MAX;
    int size = 0;
    socklen_t length = sizeof size;
    getsockopt(fd, SOL_SOCKET, SO_SNDBUF, &size, &length);
    size -= UNIX_OVERHEAD;
    return size < LARGEST_UNIX_DATAGRAM ? (size_t)size : LARGEST_UNIX_DATAGRAM;
}

static struct connection *establish(const struct endpoint *to, struct tls_context *tls,
                                    struct sink_link *link, struct error *error)
{
    int fd = dial(to, link, error);
    if (fd < 0)
        return NULL;
    struct connection *connection = memory_zeroed(sizeof *connection);
    *connection = (struct connection){
        .to = to, .link = link, .fd = fd, .largest_datagram = find_largest_datagram(to, fd)};
    if (!endpoint_is_tls(to) || shake_hands(connection, tls, error))
        return connection;
    connection_close(connection);
    return NULL;
}

/* A receiver may judge our certificate after our side of the handshake is over: under TLS 1.3
 * always, and under any version if it checks names itself. Its machine would meanwhile acknowledge
 * records that it is about to throw away. So none is sent before the verdict.
 *
 * A refusal is an alert or a hang-up, and a session ticket is consent. Silence may be consent or
 * slowness. To tell which, the connection is ended, since the answer to that can only follow the
 * verdict, and another takes its place. */
static struct connection *await_verdict(struct connection *connection, struct tls_context *tls,
                                        struct error *error)
{
    uint64_t handshake = connection->received;
    struct connection *next = NULL;
    if (drain_input(connection, clock_steady() + DIAL_REFUSAL_TIME, error) == ETIMEDOUT) {
        if (connection->received > handshake || !tls_finishes_before_verdict(connection->tls))
            return connection;
        if (end_stream(connection, clock_steady() + DIAL_TIMEOUT, error) == ESHUTDOWN)
            next = establish(connection->to, tls, connection->link, error);
    }
    connection_close(connection);
    return next;
}

struct connection *connection_open(const struct endpoint *to, struct tls_context *tls,
                                   struct sink_link *link, struct error *error)
{
    struct connection *connection = establish(to, tls, link, error);
    /* RELP waits for an answer in any case. */
    if (connection && to->scheme == SCHEME_TLS && tls_was_asked_for_certificate(connection->tls))
        return await_verdict(connection, tls, error);
    return connection;
}

void connection_close(struct connection *connection)
{
    if (!connection)
        return;
    if (connection_progress(connection).on_the_way > 0) {
        struct linger reset = {.l_onoff = 1, .l_linger = 0};
        setsockopt(connection->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    }
    close(connection->fd);
    tls_session_free(connection->tls);
    buffer_free(&connection->encrypted);
    free(connection);
}
