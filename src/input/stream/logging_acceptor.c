#include "input/stream/logging_acceptor.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/diag.h"
#include "base/hash.h"
#include "base/memory.h"
#include "input/rate/connect_gate.h"
#include "net/listening_socket.h"

enum { ACCEPTS_A_TURN = 64 };

#define BACK_OFF (100 * MILLISECOND)

struct logging_acceptor {
    struct source source;
    struct dispatcher dispatcher;
    struct event_handler *back_off_timer;
    struct connect_gate gate;
    uint64_t address_hash;
    bool has_emptied_queue;
};

/* The connection stays in the queue and the socket readable, so without a pause the loop spins. */
static void back_off(struct logging_acceptor *acceptor, int cause)
{
    static struct diag_limit limit;
    struct error error;
    errno = cause;
    error_from_errno(&error, "input \"%s\" cannot accept a connection",
                     acceptor->source.input->name);
    if (error.code == EMFILE)
        error_add_fix(&error,
                      "new ones wait; raise the limit on open files (LimitNOFILE, ulimit -n)");
    diag_limited(&limit, DIAG_WARNING, "%s", error.text);
    reactor_suspend(acceptor->source.reader);
    reactor_set_timer(acceptor->back_off_timer, BACK_OFF);
}

static void on_back_off_timer(void *context)
{
    struct logging_acceptor *acceptor = context;
    reactor_resume(acceptor->source.reader);
}

static void start_handler(struct logging_acceptor *acceptor, int fd, struct address peer)
{
    const struct input *input = acceptor->source.input;
    /* Behind a proxy it is the client that must be allowed, which the handler finds out. */
    bool is_proxy = network_list_contains(&input->proxy_from, &peer);
    if (is_proxy || input_admits(input, &peer)) {
        if (!is_proxy && input_has_rates(input))
            connect_gate_watch(&acceptor->gate, &peer);
        acceptor->dispatcher.dispatch(
            acceptor->dispatcher.context,
            &(struct connection_setup){input, fd, peer, acceptor->source.is_tls,
                                       acceptor->source.is_http, acceptor->address_hash});
    } else {
        close(fd);
        descriptors_give_back(DESCRIPTORS_CONNECTIONS);
    }
}

/* Returns 0, or the errno of a failure. */
static int accept_one(struct logging_acceptor *acceptor)
{
    if (!descriptors_take(DESCRIPTORS_CONNECTIONS, false))
        return EMFILE;
    struct sockaddr_storage from = {0};
    socklen_t length = sizeof from;
    int fd = accept4(acceptor->source.fd, (struct sockaddr *)&from, &length,
                     SOCK_NONBLOCK | SOCK_CLOEXEC);
    int failure = fd < 0 ? errno : 0;
    /* A connection that systemd's socket queued before the server started has no keepalive yet. */
    if (!failure && !acceptor->has_emptied_queue)
        listening_socket_tune(fd, SOCK_STREAM);
    acceptor->has_emptied_queue |= failure == EAGAIN;
    if (failure)
        descriptors_give_back(DESCRIPTORS_CONNECTIONS);
    else
        start_handler(acceptor, fd, address_from_socket(&from));
    return failure;
}

static void accept_up_to(struct logging_acceptor *acceptor, unsigned most)
{
    for (unsigned i = 0; i < most; i++) {
        int failure = accept_one(acceptor);
        if (failure == EAGAIN)
            return;
        if (failure == EMFILE || failure == ENFILE || failure == ENOBUFS || failure == ENOMEM) {
            back_off(acceptor, failure);
            return;
        }
        /* Any other failure belongs to that one connection. */
    }
}

static void on_input(void *context)
{
    accept_up_to(CONTAINER_OF(context, struct logging_acceptor, source), ACCEPTS_A_TURN);
}

static void drain(struct source *source)
{
    /* A sender in the queue believes itself connected, and may have written already. */
    struct logging_acceptor *acceptor = CONTAINER_OF(source, struct logging_acceptor, source);
    accept_up_to(acceptor, SOMAXCONN + 1);
    reactor_suspend(source->reader);
    reactor_suspend(acceptor->back_off_timer);
}

static void close_acceptor(struct source *source)
{
    struct logging_acceptor *acceptor = CONTAINER_OF(source, struct logging_acceptor, source);
    reactor_remove(&acceptor->back_off_timer);
    connect_gate_open(&acceptor->gate);
    intake_remove(source);
    free(acceptor);
}

struct source *logging_acceptor_start(struct intake *intake, const struct input *input, int fd,
                                      struct dispatcher dispatcher)
{
    static const struct source_ops ops = {.drain = drain, .close = close_acceptor};
    struct logging_acceptor *acceptor = memory_zeroed(sizeof *acceptor);
    acceptor->dispatcher = dispatcher;
    struct endpoint_address bound;
    listening_socket_identify(fd, &bound);
    acceptor->address_hash =
        hash_slice(0, (struct slice){(const char *)&bound.address, bound.length});
    acceptor->back_off_timer =
        reactor_on_timer(intake_reactor(intake), on_back_off_timer, acceptor);
    intake_add(intake, &acceptor->source, &ops, input, fd, on_input);
    acceptor->gate.listener = &acceptor->source;
    /* A server that crashed may have left its filter on systemd's socket. */
    connect_gate_open(&acceptor->gate);
    return &acceptor->source;
}
