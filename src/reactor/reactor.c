#include "reactor/reactor.h"

#include <assert.h>
#include <ev.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"

enum handler_kind { HANDLER_IO, HANDLER_TIMER, HANDLER_SIGNAL, HANDLER_BEFORE_SLEEP };

TAILQ_HEAD(handler_list, event_handler);

struct work {
    reactor_callback *callback;
    void *context;
};

struct event_handler {
    union {
        ev_io io;
        ev_timer timer;
        ev_signal signal;
        struct handler_list *queue; /* where a before-sleep handler is */
    };
    struct work work;
    struct reactor *reactor;
    TAILQ_ENTRY(event_handler) link;
    enum handler_kind kind;
    bool suspended;
    bool signal_held;
};

struct reactor {
    struct ev_loop *loop;
    bool stopping;
    int64_t linger; /* before the next turn */

    /* Every handler is on one of these lists. Before-sleep handlers that are not suspended pass
     * from `due` to `called` and back in each turn, so a callback may remove any of them. */
    struct handler_list others, due, called;
    struct event_handler *calling;

    ev_async wake_up;
    pthread_mutex_t post_lock;
    struct buffer posted; /* of struct work, under post_lock */
};

static void on_io(struct ev_loop *loop, ev_io *io, int events)
{
    (void)loop, (void)events;
    struct event_handler *handler = CONTAINER_OF(io, struct event_handler, io);
    handler->work.callback(handler->work.context);
}

static void on_timer(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct event_handler *handler = CONTAINER_OF(timer, struct event_handler, timer);
    handler->work.callback(handler->work.context);
}

static void on_signal(struct ev_loop *loop, ev_signal *signal, int events)
{
    (void)loop, (void)events;
    struct event_handler *handler = CONTAINER_OF(signal, struct event_handler, signal);
    handler->signal_held = handler->suspended;
    if (!handler->suspended)
        handler->work.callback(handler->work.context);
}

/* Work that is posted meanwhile waits for the next turn, so it cannot starve the other handlers. */
static void on_wake_up(struct ev_loop *loop, ev_async *wake_up, int events)
{
    (void)loop, (void)events;
    struct reactor *reactor = CONTAINER_OF(wake_up, struct reactor, wake_up);
    pthread_mutex_lock(&reactor->post_lock);
    struct buffer taken = reactor->posted;
    reactor->posted = (struct buffer){0};
    pthread_mutex_unlock(&reactor->post_lock);

    for (size_t offset = 0; offset < taken.length; offset += sizeof(struct work)) {
        struct work work;
        memcpy(&work, taken.data + offset, sizeof work);
        work.callback(work.context);
    }
    buffer_free(&taken);
}

/* libev wakes every minute to look for a jump of the wall clock, unless it has a timerfd to tell
 * it. It makes one when the first periodic watcher starts, and keeps it. */
static void prevent_idle_wake_ups(struct ev_loop *loop)
{
    ev_periodic periodic;
    ev_periodic_init(&periodic, NULL, 0, 0, NULL);
    ev_periodic_start(loop, &periodic);
    ev_periodic_stop(loop, &periodic);
}

struct reactor *reactor_new(unsigned backends, struct error *error)
{
    /* Not the default loop, which would reap every child of the process. */
    struct ev_loop *loop = ev_loop_new(backends | EVFLAG_NOENV);
    if (!loop) {
        error_set(error, "cannot start an event loop: libev has no backend that works here");
        return NULL;
    }
    /* libev aborts if there is no descriptor left for its wake-ups. */
    int spare = eventfd(0, EFD_CLOEXEC);
    if (spare < 0) {
        error_from_errno(error, "cannot start an event loop");
        error_add_fix(error, "raise the limit on open files");
        ev_loop_destroy(loop);
        return NULL;
    }
    close(spare);

    struct reactor *reactor = memory_zeroed(sizeof *reactor);
    reactor->loop = loop;
    TAILQ_INIT(&reactor->others);
    TAILQ_INIT(&reactor->due);
    TAILQ_INIT(&reactor->called);
    pthread_mutex_init(&reactor->post_lock, NULL);
    ev_async_init(&reactor->wake_up, on_wake_up);
    ev_async_start(loop, &reactor->wake_up);
    prevent_idle_wake_ups(loop);
    return reactor;
}

static void remove_all(struct handler_list *list)
{
    for (struct event_handler *handler = TAILQ_FIRST(list), *next; handler; handler = next) {
        next = TAILQ_NEXT(handler, link);
        reactor_remove(&handler);
    }
}

void reactor_free(struct reactor *reactor)
{
    if (!reactor)
        return;
    remove_all(&reactor->due);
    remove_all(&reactor->others);
    ev_async_stop(reactor->loop, &reactor->wake_up);
    ev_loop_destroy(reactor->loop);
    pthread_mutex_destroy(&reactor->post_lock);
    buffer_free(&reactor->posted);
    free(reactor);
}

static void move_to(struct handler_list *queue, struct event_handler *handler)
{
    TAILQ_REMOVE(handler->queue, handler, link);
    TAILQ_INSERT_TAIL(queue, handler, link);
    handler->queue = queue;
}

static void call_before_sleep(struct reactor *reactor)
{
    while ((reactor->calling = TAILQ_FIRST(&reactor->due))) {
        move_to(&reactor->called, reactor->calling);
        reactor->calling->work.callback(reactor->calling->work.context);
    }
    while (!TAILQ_EMPTY(&reactor->called))
        move_to(&reactor->due, TAILQ_FIRST(&reactor->called));
}

/*
 * The before-sleep handlers are called from this loop and not from an ev_prepare watcher, which
 * libev would skip after the last turn.
 */
void reactor_run(struct reactor *reactor)
{
    call_before_sleep(reactor);
    while (!reactor->stopping) {
        ev_set_io_collect_interval(reactor->loop, (ev_tstamp)reactor->linger / SECOND);
        reactor->linger = 0;
        ev_run(reactor->loop, ev_pending_count(reactor->loop) ? EVRUN_NOWAIT : EVRUN_ONCE);
        call_before_sleep(reactor);
    }
    reactor->stopping = false;
}

void reactor_linger(struct reactor *reactor, int64_t interval)
{
    reactor->linger = interval;
}

void reactor_stop(struct reactor *reactor)
{
    reactor->stopping = true;
}

static struct event_handler *add_suspended(struct reactor *reactor, enum handler_kind kind,
                                           reactor_callback *callback, void *context)
{
    struct event_handler *handler = memory_zeroed(sizeof *handler);
    handler->work = (struct work){callback, context};
    handler->reactor = reactor;
    handler->kind = kind;
    handler->suspended = true;
    TAILQ_INSERT_TAIL(&reactor->others, handler, link);
    return handler;
}

static struct event_handler *add_io(struct reactor *reactor, int fd, int events,
                                    reactor_callback *callback, void *context)
{
    struct event_handler *handler = add_suspended(reactor, HANDLER_IO, callback, context);
    ev_io_init(&handler->io, on_io, fd, events);
    reactor_resume(handler);
    return handler;
}

struct event_handler *reactor_on_input(struct reactor *reactor, int fd, reactor_callback *callback,
                                       void *context)
{
    return add_io(reactor, fd, EV_READ, callback, context);
}

struct event_handler *reactor_on_output(struct reactor *reactor, int fd, reactor_callback *callback,
                                        void *context)
{
    return add_io(reactor, fd, EV_WRITE, callback, context);
}

struct event_handler *reactor_on_timer(struct reactor *reactor, reactor_callback *callback,
                                       void *context)
{
    struct event_handler *handler = add_suspended(reactor, HANDLER_TIMER, callback, context);
    ev_init(&handler->timer, on_timer);
    return handler;
}

struct event_handler *reactor_on_signal(struct reactor *reactor, int signal_number,
                                        reactor_callback *callback, void *context)
{
    struct event_handler *handler = add_suspended(reactor, HANDLER_SIGNAL, callback, context);
    ev_signal_init(&handler->signal, on_signal, signal_number);
    ev_signal_start(reactor->loop, &handler->signal);
    reactor_resume(handler);

    /* A blocked signal is inherited across exec, and would never arrive. */
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal_number);
    pthread_sigmask(SIG_UNBLOCK, &set, NULL);
    return handler;
}

struct event_handler *reactor_before_sleep(struct reactor *reactor, reactor_callback *callback,
                                           void *context)
{
    struct event_handler *handler = add_suspended(reactor, HANDLER_BEFORE_SLEEP, callback, context);
    handler->queue = &reactor->others;
    reactor_resume(handler);
    return handler;
}

void reactor_set_timer(struct event_handler *timer, int64_t delay)
{
    assert(timer->kind == HANDLER_TIMER);
    struct ev_loop *loop = timer->reactor->loop;
    ev_timer_stop(loop, &timer->timer);
    ev_now_update(loop); /* or the delay would count from the start of the turn */
    ev_timer_set(&timer->timer, (ev_tstamp)delay / SECOND, 0);
    ev_timer_start(loop, &timer->timer);
    timer->suspended = false;
}

void reactor_suspend(struct event_handler *handler)
{
    if (handler->suspended)
        return;
    handler->suspended = true;
    struct reactor *reactor = handler->reactor;
    switch (handler->kind) {
    case HANDLER_IO:
        ev_io_stop(reactor->loop, &handler->io);
        break;
    case HANDLER_TIMER:
        ev_timer_stop(reactor->loop, &handler->timer);
        break;
    case HANDLER_SIGNAL: /* stopping the watcher would let the signal end the process */
        break;
    case HANDLER_BEFORE_SLEEP:
        move_to(&reactor->others, handler);
        break;
    }
}

void reactor_resume(struct event_handler *handler)
{
    if (!handler->suspended)
        return;
    handler->suspended = false;
    struct reactor *reactor = handler->reactor;
    switch (handler->kind) {
    case HANDLER_IO:
        ev_io_start(reactor->loop, &handler->io);
        break;
    case HANDLER_TIMER:
        break;
    case HANDLER_SIGNAL:
        if (handler->signal_held)
            ev_feed_event(reactor->loop, &handler->signal, EV_SIGNAL);
        break;
    case HANDLER_BEFORE_SLEEP: /* one that resumes itself has had its call for this turn */
        move_to(handler == reactor->calling ? &reactor->called : &reactor->due, handler);
        break;
    }
}

void reactor_remove(struct event_handler **handler)
{
    struct event_handler *removed = *handler;
    if (!removed)
        return;
    *handler = NULL;
    struct reactor *reactor = removed->reactor;
    reactor_suspend(removed); /* libev forgets the waiting events of a watcher that stops */
    if (removed->kind == HANDLER_SIGNAL)
        ev_signal_stop(reactor->loop, &removed->signal);
    if (reactor->calling == removed)
        reactor->calling = NULL;
    TAILQ_REMOVE(&reactor->others, removed, link);
    free(removed);
}

void reactor_post(struct reactor *reactor, reactor_callback *callback, void *context)
{
    struct work work = {callback, context};
    pthread_mutex_lock(&reactor->post_lock);
    buffer_append_bytes(&reactor->posted, &work, sizeof work);
    /* Under the lock, since the reactor may be freed as soon as this work has run. */
    ev_async_send(reactor->loop, &reactor->wake_up);
    pthread_mutex_unlock(&reactor->post_lock);
}
