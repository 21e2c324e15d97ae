/*
 * Starts, reloads and stops the sinks, each of which reads the spool through its own cursor. Only
 * the main thread may call.
 */
#pragma once

#include "pipeline/thinner.h"
#include "reactor/reactor.h"
#include "server/configuration.h"
#include "sink/runner/sink_runner.h"

/* A sink that is configured, or was at some time in this run. */
struct running_sink {
    struct cursor *cursor;
    struct sink_runner *runner;
    const char *type; /* NULL while it is not in the configuration */
    struct sink_plan *proposed;
};

struct delivery {
    struct sink_context shared;
    struct thinner *thinner;
    struct stall_watch stall_watch;
    struct buffer proposed_routes;
    struct running_sink *sinks;
    size_t count;
};

/* The folder for the sinks' state files. The caller frees it. */
char *delivery_folder(const char *state_dir);

/* Fills in a zeroed delivery, with no sinks yet. `state_dir` is NULL for a temporary spool. */
bool delivery_init(struct delivery *delivery, struct spool *spool, const char *state_dir,
                   struct error *error);

/* Starts to watch for sinks that make no progress. */
void delivery_watch(struct delivery *delivery, struct reactor *reactor);

/*
 * delivery_propose does every step of applying the configuration's sinks that can fail, except
 * storing their routing. delivery_store does that, and must come last, since it cannot be undone.
 * Both return false if they add to `problems`. Either way, call delivery_adopt or delivery_reject
 * before any record is appended.
 */
bool delivery_propose(struct delivery *delivery, const struct configuration *configuration,
                      struct problems *problems);
bool delivery_store(struct delivery *delivery, const struct configuration *configuration,
                    struct problems *problems);
void delivery_adopt(struct delivery *delivery);
void delivery_reject(struct delivery *delivery);

/* The sink on that cursor, or NULL. */
struct running_sink *delivery_find(const struct delivery *delivery, const struct cursor *cursor);

/* Discards the backlog of a sink that is not in the configuration. Either way, appends a line for
 * the operator. */
bool delivery_forget(struct spool *spool, const struct configuration *configuration,
                     const char *name, struct buffer *answer);

/* Resends or discards the records that a sink has set aside, and appends a line likewise. */
bool delivery_resend(struct delivery *delivery, const char *name, struct buffer *answer);
bool delivery_discard(struct delivery *delivery, const char *name, struct buffer *answer);

/* Gives the sinks a few seconds to take what is left, says what they did not, and frees them.
 * Returns false if one is stuck in a call that cannot be ended: its thread then lives on, with the
 * spool in use. */
bool delivery_stop(struct delivery *delivery);
