#include "input/rate/connect_gate.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/descriptors.h"

#define TICK (100 * MILLISECOND)

/* One sender's waiting connections may take a quarter of the descriptors, up to this many. */
enum { MOST_WAITING = 8192, DESCRIPTOR_PARTS = 4 };

static bool has_too_many(const struct connect_gate *gate, const struct address *peer)
{
    return rate_limiter_add_waiting(intake_limiter(gate->listener->intake), peer, 0) >
           MIN(descriptors_shared() / DESCRIPTOR_PARTS, MOST_WAITING);
}

static void on_tick(void *context)
{
    struct connect_gate *gate = context;
    for (size_t i = gate->count; i-- > 0;) {
        if (!has_too_many(gate, &gate->held[i]))
            gate->held[i] = gate->held[--gate->count];
    }
    connect_filter_set(gate->listener->fd, gate->held, gate->count);
    if (gate->count)
        reactor_set_timer(gate->timer, TICK);
    else
        reactor_remove(&gate->timer);
}

void connect_gate_watch(struct connect_gate *gate, const struct address *peer)
{
    for (size_t i = 0; i < gate->count; i++) {
        if (memcmp(&gate->held[i], peer, sizeof *peer) == 0)
            return;
    }
    if (gate->count == CONNECT_FILTER_MOST || !has_too_many(gate, peer))
        return;
    gate->held[gate->count++] = *peer;
    if (!gate->timer)
        gate->timer = reactor_on_timer(intake_reactor(gate->listener->intake), on_tick, gate);
    on_tick(gate);
}

void connect_gate_open(struct connect_gate *gate)
{
    gate->count = 0;
    on_tick(gate);
}
