/* At a stop, reads on until an intake's sources fall quiet or have had their time. */
#include "base/clock.h"
#include "input/intake_parts.h"

#define DRAIN_TICK (25 * MILLISECOND)
#define DRAIN_LIMIT (2 * SECOND)

/* One quiet tick proves nothing: on a busy machine it can come before the sources' first turn. */
enum { QUIET_TICKS_TO_STOP = 2 };

static void on_drain_timer(void *context)
{
    struct intake *intake = context;
    if (intake->flow != FLOW_OPEN || !STAILQ_EMPTY(&intake->acks.queue))
        intake->quiet_ticks = 0;
    intake_retry(intake);
    if (intake->quiet_ticks++ < QUIET_TICKS_TO_STOP && clock_steady() < intake->drain_deadline)
        reactor_set_timer(intake->drain_timer, DRAIN_TICK);
    else
        intake->on_drained(intake->drained_context);
}

bool intake_keeps_connections(const struct intake *intake)
{
    return intake->keeps_connections;
}

void intake_prolong_drain(struct intake *intake)
{
    intake->quiet_ticks = 0;
}

void intake_drain(struct intake *intake, bool keeps_connections, reactor_callback *on_drained,
                  void *context)
{
    intake->on_drained = on_drained;
    intake->drained_context = context;
    intake->keeps_connections = keeps_connections;
    intake_retry(intake);
    throttle_lift(intake->throttle);
    for (struct source *source = TAILQ_FIRST(&intake->sources); source;
         source = TAILQ_NEXT(source, link)) {
        if (source->is_connection)
            source->ops->drain(source);
    }

    intake->drain_deadline = clock_steady() + DRAIN_LIMIT;
    intake->drain_timer = reactor_on_timer(intake->reactor, on_drain_timer, intake);
    reactor_set_timer(intake->drain_timer, DRAIN_TICK);
}
