/* The timer that looks for stalled sinks. It rests while every sink waits for records, so that an
 * idle server does not wake for it. */
#pragma once

#include <stdatomic.h>

#include "reactor/reactor.h"

/* Looks at every sink, and returns whether any is busy or has a backlog. */
typedef bool stall_watch_check(void *context);

/* Starts zeroed, and is private. */
struct stall_watch {
    struct reactor *reactor;
    struct event_handler *timer;
    stall_watch_check *check;
    void *context;
    atomic_bool is_resting;
};

/* These two belong to the reactor's thread, where `check` is called. */
void stall_watch_start(struct stall_watch *watch, struct reactor *reactor, stall_watch_check *check,
                       void *context);
void stall_watch_stop(struct stall_watch *watch);

/* Ends a rest. Any thread may call, once it has made the change that `check` is to see. */
void stall_watch_wake(struct stall_watch *watch);
