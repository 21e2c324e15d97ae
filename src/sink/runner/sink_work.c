#include "sink/runner/sink_work.h"

#include "base/memory.h"

void sink_confirm_ahead(struct sink_link *link, uint64_t position)
{
    struct sink_work *work = CONTAINER_OF(link, struct sink_work, link);
    if (!link->is_on_trial)
        settled_records_add(&work->settled, (struct settled_record){position, SETTLED_DELIVERED});
}

bool sink_work_open(struct sink_work *work, const struct sink_plan *plan, struct open_sink *sink,
                    struct error *error)
{
    struct cursor_state before = cursor_state(work->link.cursor);
    sink->setup = (struct sink_setup){.name = plan->config.name,
                                      .settings = plan->config.settings,
                                      .zone = plan->zone,
                                      .spool_id = spool_id(work->sources.spool),
                                      .state_dir = work->state_dir,
                                      .start = before.position,
                                      .fresh = work->fresh,
                                      .failures = work->failures,
                                      .timeline = work->timeline,
                                      .link = &work->link};
    uint64_t resent_before = set_aside_count(work->sources.aside, before.position).resent_backlog;
    sink->self = plan->config.type->open(&sink->setup, error);
    struct cursor_state after = cursor_state(work->link.cursor);
    uint64_t resent_after = set_aside_count(work->sources.aside, after.position).resent_backlog;
    tally_credit(&work->tally,
                 after.passed - before.passed +
                     (resent_before > resent_after ? resent_before - resent_after : 0));
    if (!sink->self)
        sink_work_close(work, sink);
    return sink->self;
}

void sink_work_close(struct sink_work *work, const struct open_sink *sink)
{
    if (sink->self)
        sink->self->ops->close(sink->self);
    formatter_free(work->link.formatter);
    work->link.formatter = NULL;
    work->link.line = (struct slice){0};
}
