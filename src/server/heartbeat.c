#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "server/server_parts.h"
#include "server/service_manager.h"

#define BUSY_INTERVAL (2 * SECOND)
#define IDLE_INTERVAL (10 * SECOND)

struct heartbeat {
    struct server *server;
    struct event_handler *timer;
    int64_t watchdog;
    int64_t last_time;
    uint64_t last_received;
    struct buffer last_line;
};

/* Writes the status line, and returns whether that line is likely to change soon. */
static bool describe(struct heartbeat *heartbeat, struct buffer *line)
{
    const struct delivery *delivery = &heartbeat->server->delivery;
    uint64_t received = spool_usage(heartbeat->server->spool).appended;
    int64_t now = clock_steady();
    double rate = (double)(received - heartbeat->last_received) * (double)SECOND /
                  (double)(now - heartbeat->last_time + 1);
    heartbeat->last_time = now;
    heartbeat->last_received = received;
    buffer_printf(line, "%.*f records/s, %" PRIu64 " in all", rate > 0 && rate < 10, rate,
                  received);

    bool any_stuck = false;
    for (const struct running_sink *running = delivery->sinks;
         running < delivery->sinks + delivery->count; running++) {
        if (running->type && sink_runner_condition(running->runner).stuck) {
            buffer_printf(line, "; sink %s is stuck, with %" PRIu64 " waiting",
                          cursor_name(running->cursor), cursor_state(running->cursor).backlog);
            any_stuck = true;
        }
    }
    return rate > 0 || any_stuck;
}

static void beat(void *context)
{
    struct heartbeat *heartbeat = context;
    struct buffer line = {0};
    bool is_first = heartbeat->last_line.length == 0;
    int64_t interval = describe(heartbeat, &line) || is_first ? BUSY_INTERVAL : IDLE_INTERVAL;
    if (!slice_equals(buffer_slice(&line), buffer_slice(&heartbeat->last_line)))
        service_manager_notify("STATUS=%s", buffer_text(&line));
    buffer_free(&heartbeat->last_line);
    heartbeat->last_line = line;

    if (heartbeat->watchdog != NEVER) {
        /*
         * The pause returns only if every reactor's loop still runs, so a hung reactor trips the
         * watchdog.
         */
        reactor_pool_pause(heartbeat->server->pool);
        reactor_pool_resume(heartbeat->server->pool);
        service_manager_notify("WATCHDOG=1");
    }
    reactor_set_timer(heartbeat->timer,
                      heartbeat->watchdog / 3 < interval ? heartbeat->watchdog / 3 : interval);
}

struct heartbeat *heartbeat_start(struct server *server)
{
    if (!service_manager_is_present())
        return NULL;
    struct heartbeat *heartbeat = memory_zeroed(sizeof *heartbeat);
    heartbeat->server = server;
    heartbeat->timer = reactor_on_timer(server->reactor, beat, heartbeat);
    heartbeat->watchdog = service_manager_watchdog();
    heartbeat->last_time = clock_steady();
    beat(heartbeat);
    return heartbeat;
}

void heartbeat_stop(struct heartbeat *heartbeat)
{
    if (!heartbeat)
        return;
    reactor_remove(&heartbeat->timer);
    buffer_free(&heartbeat->last_line);
    free(heartbeat);
}
