#include "input/logging_acceptor.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/memory.h"
#include "input/logging_handler.h"

enum { ACCEPTS_A_TURN = 64 };

#define BACK_OFF (100 * MILLISECOND)

struct logging_acceptor {
    struct source source;
    const struct input *input;
    struct event_handler *back_off_timer;
};

/* The connection stays in the queue and the socket readable, so without a pause the loop spins. */
static void back_off(struct logging_acceptor *acceptor)
{
    static struct diag_limit limit;
    struct error error;
    error_from_errno(&error, "input \"%s\" cannot accept a connection", acceptor->input->name);
    if (error.code == EMFILE)
        error_add_fix(&error, "raise the limit on open files");
    diag_limited(&limit, DIAG_WARNING, "%s", error.text);
    reactor_suspend(acceptor->source.reader);
    reactor_set_timer(acceptor->back_off_timer, BACK_OFF);
}

static void on_back_off_timer(void *context)
{
    struct logging_acceptor *acceptor = context;
    reactor_resume(acceptor->source.reader);
}

static void accept_up_to(struct logging_acceptor *acceptor, unsigned most)
{
    for (unsigned i = 0; i < most; i++) {
        struct sockaddr_storage from = {0};
        socklen_t length = sizeof from;
        int fd = accept4(acceptor->source.fd, (struct sockaddr *)&from, &length,
                         SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (fd >= 0) {
            struct address peer = address_from_socket(&from);
            logging_handler_start(acceptor->source.intake, acceptor->input, fd, &peer);
        } else if (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM) {
            back_off(acceptor);
            return;
        } else if (errno == EAGAIN) {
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
    shutdown(source->fd, SHUT_RD); /* later ones are refused */
}

static void close_acceptor(struct source *source)
{
    struct logging_acceptor *acceptor = CONTAINER_OF(source, struct logging_acceptor, source);
    reactor_remove(&acceptor->back_off_timer);
    intake_remove(source);
    free(acceptor);
}

void logging_acceptor_start(struct intake *intake, const struct input *input, int fd)
{
    static const struct source_ops ops = {drain, close_acceptor};
    struct logging_acceptor *acceptor = memory_zeroed(sizeof *acceptor);
    acceptor->input = input;
    acceptor->back_off_timer =
        reactor_on_timer(intake_reactor(intake), on_back_off_timer, acceptor);
    intake_add(intake, &acceptor->source, &ops, fd, on_input);
}
