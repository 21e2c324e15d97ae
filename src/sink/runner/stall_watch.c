#include "sink/runner/stall_watch.h"

#include "sink/runner/sink_health.h"

static void set_timer(void *context)
{
    struct stall_watch *watch = context;
    if (watch->timer)
        reactor_set_timer(watch->timer, SINK_WATCH_INTERVAL);
}

static void on_timer(void *context)
{
    struct stall_watch *watch = context;
    /* The flag comes first, so a sink that gets busy just after the check is sure to see it. */
    watch->is_resting = true;
    if (watch->check(watch->context)) {
        watch->is_resting = false;
        set_timer(watch);
    }
}

void stall_watch_start(struct stall_watch *watch, struct reactor *reactor, stall_watch_check *check,
                       void *context)
{
    watch->reactor = reactor;
    watch->check = check;
    watch->context = context;
    watch->timer = reactor_on_timer(reactor, on_timer, watch);
    on_timer(watch);
}

void stall_watch_stop(struct stall_watch *watch)
{
    watch->is_resting = false;
    reactor_remove(&watch->timer);
}

void stall_watch_wake(struct stall_watch *watch)
{
    if (watch->is_resting && atomic_exchange(&watch->is_resting, false))
        reactor_post(watch->reactor, set_timer, watch);
}
