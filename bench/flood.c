/* Sends the lines of a file, round and round, to a loopback port.
 *
 * usage: flood tcp|tls PORT FILE RECORDS CONNECTIONS RECORDS_A_WRITE   as fast as they are taken
 *        flood relp PORT FILE RECORDS CONNECTIONS WINDOW               until all are acknowledged
 *        flood udp PORT FILE RECORDS 1 RECORDS_A_SECOND
 *        flood http PORT FILE RECORDS CONNECTIONS RECORDS_A_REQUEST    until all are answered
 *
 * For http, the file holds whole requests, each after its length as 32 bits, little-endian.
 *
 * It prints "go" when it is ready to send, and the caller starts its clock there. */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/wire.h"
#include "net/relp.h"

enum { DATAGRAMS_A_CALL = 32 };

struct flood {
    struct buffer text;
    size_t *starts; /* of each line, and of one past the last */
    size_t line_count;
    size_t records;
    size_t connections;
    size_t amount; /* the last argument */
    struct pollfd *sockets;
};

static void load_lines(struct flood *flood, const char *path)
{
    flood->starts = memory_zeroed((flood->text.length + 1) * sizeof *flood->starts);
    for (size_t at = 0; at < flood->text.length; at++) {
        if (flood->text.data[at] == '\n')
            flood->starts[++flood->line_count] = at + 1;
    }
    if (flood->line_count == 0)
        errx(1, "%s has no whole line", path);
}

/* Up to `*count` lines from that record on, as far as they lie together. */
static struct slice lines_at(const struct flood *flood, size_t record, size_t *count)
{
    size_t first = record % flood->line_count;
    if (*count > flood->line_count - first)
        *count = flood->line_count - first;
    if (*count > flood->records - record)
        *count = flood->records - record;
    return slice_between(flood->text.data + flood->starts[first],
                         flood->text.data + flood->starts[first + *count]);
}

static struct slice line_at(const struct flood *flood, size_t record)
{
    return slice_without_line_end(lines_at(flood, record, &(size_t){1}));
}

static int connect_to(uint16_t port, int type)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int fd = socket(AF_INET, type, 0);
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0)
        err(1, "connect");
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

static void write_all(int fd, struct slice bytes)
{
    if (!files_write(fd, bytes))
        err(1, "write");
}

static void flood_plain(const struct flood *flood)
{
    write_all(STDOUT_FILENO, SLICE("go\n"));
    for (size_t sent = 0, turn = 0; sent < flood->records; turn = (turn + 1) % flood->connections) {
        size_t count = flood->amount;
        write_all(flood->sockets[turn].fd, lines_at(flood, sent, &count));
        sent += count;
    }
}

/* What the session is given from then on piles up in its write BIO. */
static SSL *start_tls(SSL_CTX *context, int fd)
{
    SSL *session = memory_checked(SSL_new(context));
    if (!SSL_set_fd(session, fd) || SSL_connect(session) != 1)
        errx(1, "the TLS handshake failed");
    SSL_set0_wbio(session, memory_checked(BIO_new(BIO_s_mem())));
    return session;
}

/* Returns whether there was any. */
static bool send_some_encrypted(SSL *session, int fd)
{
    static char piece[64 * KIB];
    int length = BIO_read(SSL_get_wbio(session), piece, sizeof piece);
    if (length > 0)
        write_all(fd, (struct slice){piece, (size_t)length});
    return length > 0;
}

/* Encrypts before the clock starts, since real senders do that on processors of their own. */
static void flood_tls(const struct flood *flood)
{
    SSL_CTX *context = memory_checked(SSL_CTX_new(TLS_client_method()));
    SSL **sessions = memory_zeroed(flood->connections * sizeof(SSL *));
    for (size_t i = 0; i < flood->connections; i++)
        sessions[i] = start_tls(context, flood->sockets[i].fd);
    for (size_t sent = 0, turn = 0; sent < flood->records; turn++) {
        size_t count = flood->amount;
        struct slice lines = lines_at(flood, sent, &count);
        turn = turn < flood->connections ? turn : 0;
        if (SSL_write(sessions[turn], lines.data, (int)lines.length) <= 0)
            errx(1, "a TLS write failed");
        sent += count;
    }
    for (size_t i = 0; i < flood->connections; i++)
        SSL_shutdown(sessions[i]);

    write_all(STDOUT_FILENO, SLICE("go\n"));
    for (bool sent_any = true; sent_any;) {
        sent_any = false;
        for (size_t i = 0; i < flood->connections; i++)
            sent_any |= send_some_encrypted(sessions[i], flood->sockets[i].fd);
    }
    /* To close with the server's session tickets unread would reset the connection. */
    for (size_t i = 0; i < flood->connections; i++) {
        char ignored[4096];
        shutdown(flood->sockets[i].fd, SHUT_WR);
        while (read(flood->sockets[i].fd, ignored, sizeof ignored) > 0)
            continue;
    }
    free(sessions);
}

/* Each reply to a record is one line. */
static size_t read_replies(int fd)
{
    char replies[1 << 16];
    ssize_t got = read(fd, replies, sizeof replies);
    if (got <= 0)
        errx(1, "the server closed a RELP connection");
    size_t count = 0;
    for (ssize_t i = 0; i < got; i++)
        count += replies[i] == '\n';
    return count;
}

static void flood_relp(const struct flood *flood)
{
    struct buffer frames = {0};
    uint32_t *numbers = memory_zeroed(flood->connections * sizeof *numbers);
    for (size_t i = 0; i < flood->connections; i++) {
        frames.length = 0;
        relp_append_frame(&frames, ++numbers[i], SLICE("open"), SLICE(RELP_OFFERS));
        write_all(flood->sockets[i].fd, buffer_slice(&frames));
        read_replies(flood->sockets[i].fd);
    }
    write_all(STDOUT_FILENO, SLICE("go\n"));
    size_t sent = 0;
    size_t acknowledged = 0;
    for (bool is_first = true; acknowledged < flood->records; is_first = false) {
        if (!is_first && poll(flood->sockets, flood->connections, -1) < 0)
            err(1, "poll");
        for (size_t i = 0; i < flood->connections; i++) {
            size_t replies = flood->sockets[i].revents ? read_replies(flood->sockets[i].fd) : 0;
            acknowledged += replies;
            frames.length = 0;
            for (size_t room = is_first ? flood->amount : replies; room && sent < flood->records;
                 room--)
                relp_append_frame(&frames, ++numbers[i], SLICE("syslog"), line_at(flood, sent++));
            write_all(flood->sockets[i].fd, buffer_slice(&frames));
        }
    }
    buffer_free(&frames);
    free(numbers);
}

/* Adds to `answer`, and says whether that is whole. */
static bool read_answer(int fd, struct buffer *answer)
{
    ssize_t got = read(fd, buffer_reserve(answer, 64 * KIB), 64 * KIB);
    if (got <= 0)
        errx(1, "the server closed an HTTP connection");
    answer->length += (size_t)got;
    const char *head = buffer_text(answer);
    const char *body = strstr(head, "\r\n\r\n");
    if (!body)
        return false;
    if (!slice_starts_with(buffer_slice(answer), SLICE("HTTP/1.1 2")))
        errx(1, "the server answered: %s", head);
    const char *length = strcasestr(head, "\nContent-Length:");
    return (size_t)(body + 4 - head) + (length ? strtoul(strchr(length, ':') + 1, NULL, 10) : 0) <=
           answer->length;
}

/* Each connection waits for an answer before it sends again, as real clients do. */
static void flood_http(const struct flood *flood)
{
    struct buffer *answers = memory_zeroed(flood->connections * sizeof *answers);
    struct wire_reader requests = {0};
    write_all(STDOUT_FILENO, SLICE("go\n"));
    size_t sent = 0;
    size_t answered = 0;
    for (bool is_first = true; answered < flood->records; is_first = false) {
        if (!is_first && poll(flood->sockets, flood->connections, -1) < 0)
            err(1, "poll");
        for (size_t i = 0; i < flood->connections; i++) {
            int fd = flood->sockets[i].fd;
            if (!is_first && !(flood->sockets[i].revents && read_answer(fd, &answers[i])))
                continue;
            answered += is_first ? 0 : flood->amount;
            answers[i].length = 0;
            if (sent >= flood->records)
                continue;
            if (requests.rest.length == 0)
                requests.rest = buffer_slice(&flood->text);
            write_all(fd, wire_take_string(&requests));
            sent += flood->amount;
        }
    }
    for (size_t i = 0; i < flood->connections; i++)
        buffer_free(&answers[i]);
    free(answers);
}

static void flood_datagrams(const struct flood *flood)
{
    write_all(STDOUT_FILENO, SLICE("go\n"));
    int64_t start = clock_steady();
    for (size_t sent = 0; sent < flood->records;) {
        int64_t early = start + (int64_t)(sent * SECOND / flood->amount) - clock_steady();
        if (early > 0)
            usleep((useconds_t)early);
        struct iovec lines[DATAGRAMS_A_CALL];
        struct mmsghdr messages[DATAGRAMS_A_CALL];
        unsigned count = 0;
        for (; count < DATAGRAMS_A_CALL && sent + count < flood->records; count++) {
            struct slice line = line_at(flood, sent + count);
            lines[count] = (struct iovec){(char *)line.data, line.length};
            messages[count].msg_hdr = (struct msghdr){.msg_iov = &lines[count], .msg_iovlen = 1};
        }
        int taken = sendmmsg(flood->sockets[0].fd, messages, count, 0);
        if (taken < 0)
            err(1, "send");
        sent += (size_t)taken;
    }
}

int main(int argc, char **argv)
{
    if (argc != 7)
        errx(2, "usage: flood tcp|tls|relp|udp|http PORT FILE RECORDS CONNECTIONS AMOUNT");
    static struct flood flood;
    if (!files_read_all(argv[3], &flood.text) || flood.text.length == 0)
        err(1, "%s", argv[3]);
    bool is_http = strcmp(argv[1], "http") == 0;
    if (!is_http)
        load_lines(&flood, argv[3]);
    flood.records = strtoul(argv[4], NULL, 10);
    flood.connections = strtoul(argv[5], NULL, 10);
    flood.amount = strtoul(argv[6], NULL, 10);
    if (flood.connections == 0 || flood.amount == 0)
        errx(2, "the counts must be above 0");

    bool is_udp = strcmp(argv[1], "udp") == 0;
    flood.sockets = memory_zeroed(flood.connections * sizeof *flood.sockets);
    for (size_t i = 0; i < flood.connections; i++) {
        flood.sockets[i].fd =
            connect_to((uint16_t)strtoul(argv[2], NULL, 10), is_udp ? SOCK_DGRAM : SOCK_STREAM);
        flood.sockets[i].events = POLLIN;
    }
    if (is_udp)
        flood_datagrams(&flood);
    else if (is_http)
        flood_http(&flood);
    else if (strcmp(argv[1], "relp") == 0)
        flood_relp(&flood);
    else if (strcmp(argv[1], "tls") == 0)
        flood_tls(&flood);
    else
        flood_plain(&flood);
    return 0;
}
