/* A sink's thread. It follows a cursor through the spool, parses and filters each record, and
 * drives the sink. When the sink fails it says so once, and tries again with growing pauses. */
#pragma once

#include "sink/sink_config.h"
#include "spool/cursor.h"

struct sink_runner;

/* A sink with its place in the spool. */
struct route {
    const struct sink_config *config;
    struct cursor *cursor;
};

/* Runs routes[index]. The `final` ones before it keep records from it. Borrows everything. */
struct sink_runner *sink_runner_start(struct spool *spool, const struct route *routes, size_t index,
                                      const char *state_dir, struct error *error);

/* After spool_finish the thread ends by itself, once the sink has everything or has failed. Waits
 * for that until the steady `deadline`, and tells whether it has happened. */
bool sink_runner_join(struct sink_runner *runner, int64_t deadline);

/* Tells the thread to keep what it has delivered and end now. */
void sink_runner_cancel(struct sink_runner *runner);

/* How many records the sink has been handed. */
uint64_t sink_runner_taken(const struct sink_runner *runner);

/* Only once it has been joined. Accepts NULL. */
void sink_runner_free(struct sink_runner *runner);
