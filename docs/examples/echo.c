/* Two services on one reactor, which knows of neither: echo (RFC 862) and daytime (RFC 867).
 *
 *     make build/examples/echo && build/examples/echo 7007 7013
 *
 * Both listen on 127.0.0.1. Port 0 picks a free port. */
#include <errno.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "reactor/reactor.h"

/* A connection either reads, or writes back what it read. So a client that does not read its
 * answers is made to wait, and costs one buffer. */
struct echo {
    int fd;
    struct event_handler *input, *output;
    struct slice unsent;
    char bytes[4096];
    LIST_ENTRY(echo) link;
};

static LIST_HEAD(, echo) echoes;

static void echo_close(struct echo *echo)
{
    reactor_remove(&echo->input);
    reactor_remove(&echo->output);
    close(echo->fd);
    LIST_REMOVE(echo, link);
    free(echo);
}

static void echo_read(void *context)
{
    struct echo *echo = context;
    ssize_t count = recv(echo->fd, echo->bytes, sizeof echo->bytes, 0);
    if (count > 0) {
        echo->unsent = (struct slice){echo->bytes, (size_t)count};
        reactor_suspend(echo->input);
        reactor_resume(echo->output);
    } else if (count == 0 || errno != EAGAIN) {
        echo_close(echo);
    }
}

static void echo_write(void *context)
{
    struct echo *echo = context;
    ssize_t count = send(echo->fd, echo->unsent.data, echo->unsent.length, MSG_NOSIGNAL);
    if (count < 0) {
        if (errno != EAGAIN)
            echo_close(echo);
        return;
    }
    echo->unsent = slice_after(echo->unsent, (size_t)count);
    if (echo->unsent.length == 0) {
        reactor_suspend(echo->output);
        reactor_resume(echo->input);
    }
}

static void echo_serve(struct reactor *reactor, int fd)
{
    struct echo *echo = memory_zeroed(sizeof *echo);
    echo->fd = fd;
    echo->input = reactor_on_input(reactor, fd, echo_read, echo);
    echo->output = reactor_on_output(reactor, fd, echo_write, echo);
    reactor_suspend(echo->output);
    LIST_INSERT_HEAD(&echoes, echo, link);
}

/* One short line always fits in a new socket, so this service needs no handler. */
static void daytime_serve(struct reactor *reactor, int fd)
{
    (void)reactor;
    char line[32];
    time_t now = time(NULL);
    send(fd, line, strftime(line, sizeof line, "%FT%TZ\r\n", gmtime(&now)), MSG_NOSIGNAL);
    close(fd);
}

struct acceptor {
    const char *name;
    void (*serve)(struct reactor *reactor, int fd);
    struct reactor *reactor;
    int fd;
    struct event_handler *input, *pause;
};

static void acceptor_accept(void *context)
{
    struct acceptor *acceptor = context;
    int fd = accept4(acceptor->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0) {
        acceptor->serve(acceptor->reactor, fd);
    } else if (errno != EAGAIN) { /* with no descriptor left, trying again at once would spin */
        reactor_suspend(acceptor->input);
        reactor_set_timer(acceptor->pause, 100 * MILLISECOND);
    }
}

static void acceptor_resume(void *context)
{
    struct acceptor *acceptor = context;
    reactor_resume(acceptor->input);
}

static bool acceptor_open(struct acceptor *acceptor, struct reactor *reactor, uint16_t port,
                          struct error *error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
        getsockname(fd, (struct sockaddr *)&address, &size) < 0)
        return error_from_errno(error, "cannot listen on port %d", port);

    acceptor->reactor = reactor;
    acceptor->fd = fd;
    acceptor->input = reactor_on_input(reactor, fd, acceptor_accept, acceptor);
    acceptor->pause = reactor_on_timer(reactor, acceptor_resume, acceptor);
    printf("%s on port %d\n", acceptor->name, ntohs(address.sin_port));
    return true;
}

static void stop(void *reactor)
{
    reactor_stop(reactor);
}

static bool serve(struct reactor *reactor, uint16_t echo_port, uint16_t daytime_port,
                  struct error *error)
{
    struct acceptor echo = {.name = "echo", .serve = echo_serve};
    struct acceptor daytime = {.name = "daytime", .serve = daytime_serve};
    reactor_on_signal(reactor, SIGINT, stop, reactor);
    reactor_on_signal(reactor, SIGTERM, stop, reactor);
    if (!acceptor_open(&echo, reactor, echo_port, error) ||
        !acceptor_open(&daytime, reactor, daytime_port, error))
        return false;
    fflush(stdout);
    reactor_run(reactor);
    for (struct echo *open = LIST_FIRST(&echoes), *next; open; open = next) {
        next = LIST_NEXT(open, link);
        echo_close(open);
    }
    return true;
}

int main(int argc, char **argv)
{
    uint64_t echo_port, daytime_port;
    if (argc != 3 || !decimal_parse(slice_from_text(argv[1]), UINT16_MAX, &echo_port) ||
        !decimal_parse(slice_from_text(argv[2]), UINT16_MAX, &daytime_port)) {
        fputs("usage: echo ECHO_PORT DAYTIME_PORT\n", stderr);
        return 2;
    }
    struct error error;
    struct reactor *reactor = reactor_new(0, &error);
    bool served = reactor && serve(reactor, (uint16_t)echo_port, (uint16_t)daytime_port, &error);
    if (!served)
        fprintf(stderr, "echo: %s\n", error.text);
    reactor_free(reactor);
    return served ? EXIT_SUCCESS : EXIT_FAILURE;
}
