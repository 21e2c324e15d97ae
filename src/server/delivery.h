/* The sinks, each running on its cursor. It belongs to the main thread. */
#pragma once

#include "server/configuration.h"
#include "sink/runner/sink_runner.h"
#include "sink/runner/thinner.h"

/* A sink that is configured, or was at some time in this run. */
struct outlet {
    struct cursor *cursor;
    struct sink_runner *runner;
    const char *type; /* NULL while it is not in the configuration */
    struct sink_plan *proposed;
    struct sink_plan *proposed_copy; /* for the thinner */
};

struct delivery {
    struct spool *spool;
    char *state_dir;
    struct timeline *timeline;
    struct thinner *thinner;
    struct outlet *outlets;
    size_t count;
};

/* Fills in a zeroed delivery, with no sinks yet. `state_dir` is NULL for a temporary spool. */
bool delivery_init(struct delivery *delivery, struct spool *spool, const char *state_dir,
                   struct error *error);

/* Does all that can fail in taking up the configuration's sinks. Returns false if it adds to
 * `problems`. Either way, one of the next two calls follows before any record is appended. */
bool delivery_propose(struct delivery *delivery, const struct configuration *configuration,
                      struct problems *problems);
void delivery_adopt(struct delivery *delivery);
void delivery_reject(struct delivery *delivery);

/* The outlet on that cursor, or NULL. */
struct outlet *delivery_find(const struct delivery *delivery, const struct cursor *cursor);

/* Discards the backlog of a sink that is not in the configuration. Either way, appends a line for
 * the operator. */
bool delivery_forget(struct spool *spool, const struct configuration *configuration,
                     const char *name, struct buffer *answer);

/* Gives the sinks a few seconds to take what is left, says what they did not, and frees them.
 * Returns false if one is stuck in a call that cannot be ended: its thread then lives on, with the
 * spool in use. */
bool delivery_stop(struct delivery *delivery);
