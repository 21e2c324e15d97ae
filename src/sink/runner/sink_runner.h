/* A sink's thread. It makes one attempt at delivery after another, with growing pauses between
 * those that fail, and takes up new settings when their turn comes. */
#pragma once

#include "pipeline/pipeline.h"
#include "sink/runner/record_counts.h"
#include "sink/runner/sink_health.h"
#include "sink/runner/sink_plan.h"
#include "sink/runner/stall_watch.h"

struct sink_runner;

/* What all sinks share. */
struct sink_context {
    struct spool *spool;
    struct generations *generations;
    struct pipeline *pipeline;
    struct timeline *timeline;
    struct stall_watch *stall_watch;
    char *state_dir; /* for the sinks' own notes; NULL if the spool is temporary */
};

/* Starts the thread, which waits for sink_runner_assign to give it a plan. Borrows what the
 * arguments point to. */
struct sink_runner *sink_runner_start(const struct sink_context *context, struct cursor *cursor,
                                      struct error *error);

/* Takes over `plan`, for the records from `position` on; with NULL, the sink is closed there. A
 * sink that is stuck or far behind does not wait to get that far, since the new plan may be the
 * cure. */
void sink_runner_assign(struct sink_runner *runner, struct sink_plan *plan, uint64_t position);

struct sink_account sink_runner_account(struct sink_runner *runner);
struct sink_condition sink_runner_condition(struct sink_runner *runner);

/* Calls sink_health_watch. Returns false if the sink only waits for records: it then wakes the
 * stall watch before it does anything else. */
bool sink_runner_watch(struct sink_runner *runner);

struct set_aside *sink_runner_set_aside(struct sink_runner *runner);

/* After spool_finish: the thread is to end once the sink has everything, or has failed again. */
void sink_runner_finish(struct sink_runner *runner);

/* Tells the thread to keep what it has delivered and end now. */
void sink_runner_cancel(struct sink_runner *runner);

/* Waits for the thread to end, until the steady `deadline`, and tells whether it has. */
bool sink_runner_join(struct sink_runner *runner, int64_t deadline);

/* Call it only once the thread has ended. */
void sink_runner_free(struct sink_runner *runner);
