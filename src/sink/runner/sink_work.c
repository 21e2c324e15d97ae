#include "sink/runner/sink_work.h"

#include <sys/param.h>

#include "base/memory.h"

void sink_confirm_ahead(struct sink_link *link, uint64_t position)
{
    struct sink_work *work = CONTAINER_OF(link, struct sink_work, link);
    if (!link->is_on_trial)
        record_notes_add(&work->settled,
                         (struct record_note){.position = position, .how = NOTED_DELIVERED});
}

void sink_refuse(struct sink_link *link, uint64_t position, const char *reason)
{
    struct sink_work *work = CONTAINER_OF(link, struct sink_work, link);
    if (link->is_on_trial)
        return;
    record_notes_add(&work->refused,
                     (struct record_note){position, NOTED_REFUSED, memory_strdup(reason)});
    work->has_newly_refused = true;
}

void sink_work_pass_absence(struct sink_work *work, uint64_t end)
{
    struct route_finder finder = {.generations = work->sources.generations,
                                  .sink = work->sources.sink};
    for (uint64_t position; (position = cursor_position(work->link.cursor)) < end;) {
        route_finder_seek(&finder, position);
        if (finder.route || finder.takes_all)
            break;
        record_counts_pass_over(&work->counts, MIN(finder.end, end));
    }
    route_finder_release(&finder);
}

bool sink_work_open(struct sink_work *work, const struct sink_plan *plan, struct open_sink *sink,
                    struct error *error)
{
    sink->setup = (struct sink_setup){.name = plan->config.name,
                                      .settings = plan->config.settings,
                                      .zone = plan->zone,
                                      .spool_id = spool_id(work->sources.spool),
                                      .state_dir = work->state_dir,
                                      .start = cursor_position(work->link.cursor),
                                      .fresh = work->fresh,
                                      .failures = work->failures,
                                      .timeline = work->timeline,
                                      .link = &work->link};
    sink_report_storage(&work->link, (struct sink_storage){0});
    record_counts_set_crediting(&work->counts, true);
    sink->self = plan->config.type->open(&sink->setup, error);
    record_counts_set_crediting(&work->counts, false);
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
