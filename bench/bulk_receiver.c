/* A cheap stand-in for Elasticsearch on loopback: it counts the documents of each bulk request, and
 * accepts them all. It prints a line when it listens, and another when it has had DOCUMENTS.
 *
 * usage: bulk_receiver PORT DOCUMENTS */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/buffer.h"

#define LENGTH "Content-Length:"

static atomic_long awaited;

/* Gives the length of the body, or -1 at the end of the connection. */
static long read_head(FILE *peer)
{
    long length = 0;
    for (char line[1024]; fgets(line, sizeof line, peer);) {
        if (line[0] == '\r')
            return length;
        if (strncasecmp(line, LENGTH, strlen(LENGTH)) == 0)
            length = strtol(line + strlen(LENGTH), NULL, 10);
        if (strncasecmp(line, "Expect:", strlen("Expect:")) == 0)
            dprintf(fileno(peer), "HTTP/1.1 100 Continue\r\n\r\n");
    }
    return -1;
}

static long count_lines(const char *at, const char *end)
{
    long count = 0;
    for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
        count++;
    return count;
}

static void answer(int fd, long documents, struct buffer *reply)
{
    reply->length = 0;
    buffer_append(reply, SLICE("{\"took\":0,\"errors\":false,\"items\":["));
    for (long i = 0; i < documents; i++)
        buffer_append(reply, SLICE("{\"create\":{\"status\":201}},"));
    reply->length -= documents > 0;
    buffer_append(reply, SLICE("]}"));
    dprintf(fd, "HTTP/1.1 200 OK\r\nContent-Type: application/json\r\n" LENGTH " %zu\r\n\r\n",
            reply->length);
    send(fd, reply->data, reply->length, 0);
}

static void *serve(void *peer)
{
    struct buffer bytes = {0};
    for (long length; (length = read_head(peer)) >= 0; bytes.length = 0) {
        char *body = buffer_reserve(&bytes, (size_t)length);
        if (fread(body, 1, (size_t)length, peer) != (size_t)length)
            break;
        long documents = count_lines(body, body + length) / 2;
        answer(fileno(peer), documents, &bytes);
        if (atomic_fetch_sub(&awaited, documents) <= documents)
            puts("done");
    }
    buffer_free(&bytes);
    fclose(peer);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: bulk_receiver PORT DOCUMENTS");
    awaited = strtol(argv[2], NULL, 10);
    signal(SIGPIPE, SIG_IGN);
    setlinebuf(stdout);
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    if (listener < 0 ||
        setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        bind(listener, (struct sockaddr *)&address, sizeof address) < 0 || listen(listener, 64) < 0)
        err(1, "start");
    puts("listening");
    for (;;) {
        pthread_t thread;
        FILE *peer = fdopen(accept(listener, NULL, NULL), "r");
        if (!peer || pthread_create(&thread, NULL, serve, peer) != 0)
            err(1, "accept");
        pthread_detach(thread);
    }
}
