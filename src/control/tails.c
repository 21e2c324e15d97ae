#include "control/tails.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "control/tail_stream.h"

#define TIME_TO_FINISH (2 * SECOND)

/* At a stop, a client that has read nothing for so long is not waited for. */
#define LONGEST_STALL (200 * MILLISECOND)

enum { MOST_TAILS = 32, CHECK_MICROSECONDS = 2000 };

struct tail {
    LIST_ENTRY(tail) link;
    struct tails *tails;
    int fd;
    struct tail_stream *stream;
    struct event_handler *hang_up;
    pthread_t thread;
    atomic_bool has_ended;
};

static void free_tail(struct tail *tail)
{
    reactor_remove(&tail->hang_up);
    tail_stream_free(tail->stream);
    free(tail);
}

static void reap(void *context)
{
    struct tail *tail = context;
    pthread_join(tail->thread, NULL);
    LIST_REMOVE(tail, link);
    tail->tails->count--;
    int fd = tail->fd;
    free_tail(tail);
    close(fd);
}

static void *serve(void *argument)
{
    struct tail *tail = argument;
    tail_stream_run(tail->stream);
    tail->has_ended = true;
    reactor_post(tail->tails->reactor, reap, tail);
    return NULL;
}

/* A client sends nothing after its request, so input means that it has left. */
static void on_hang_up(void *context)
{
    struct tail *tail = context;
    reactor_remove(&tail->hang_up);
    tail_stream_stop(tail->stream);
}

bool tails_add(struct tails *tails, int fd, const char *argument, struct error *error)
{
    if (tails->count == MOST_TAILS)
        return error_set(error, "the server has %d tails already, and takes no more; end one",
                         MOST_TAILS);
    struct tail *tail = memory_zeroed(sizeof *tail);
    tail->tails = tails;
    tail->fd = fd;
    tail->stream = tail_stream_new(tails->spool, tails->generations, fd, argument, error);
    if (!tail->stream || !thread_start(&tail->thread, "tail", serve, tail, error)) {
        free_tail(tail);
        return false;
    }
    tail->hang_up = reactor_on_input(tails->reactor, fd, on_hang_up, tail);
    LIST_INSERT_HEAD(&tails->list, tail, link);
    tails->count++;
    return true;
}

static bool is_any_sending(const struct tails *tails)
{
    int64_t too_long_ago = clock_steady() - LONGEST_STALL;
    for (const struct tail *tail = LIST_FIRST(&tails->list); tail; tail = LIST_NEXT(tail, link)) {
        if (!tail->has_ended && tail_stream_blocked_since(tail->stream) > too_long_ago)
            return true;
    }
    return false;
}

void tails_close(struct tails *tails)
{
    int64_t deadline = clock_steady() + TIME_TO_FINISH;
    while (is_any_sending(tails) && clock_steady() < deadline)
        usleep(CHECK_MICROSECONDS);
    for (struct tail *tail = LIST_FIRST(&tails->list), *next; tail; tail = next) {
        next = LIST_NEXT(tail, link);
        tail_stream_stop(tail->stream);
        reap(tail);
    }
}
