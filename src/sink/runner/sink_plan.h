/* All that decides which bytes a sink writes where: its own section, the filters of the `final`
 * sinks before it, and the server's zone.
 *
 * A plan owns what it holds, so it outlives the configuration that it came from. It can be stored,
 * so that a replay after a crash makes the same bytes even if the configuration has changed. */
#pragma once

#include "sink/sink_config.h"

/* A sink with its place in the spool. */
struct route {
    const struct sink_config *config;
    uint64_t born; /* its cursor's: it took nothing from before that */
};

struct plan_step {
    struct sink_config config;
    uint64_t born;
};

struct sink_plan {
    struct plan_step *steps; /* the `final` sinks, then the sink itself */
    size_t step_count;
    bool takes_all;                   /* it has no filter, and no final sink before it */
    const struct sink_config *config; /* the last step's */
    const struct zone *zone;
    struct buffer stored; /* equal plans have equal bytes; of a secret's file, only its path */
};

/* The plan of routes[index]. It can fail only if the machine has changed since they were read. */
struct sink_plan *sink_plan_make(const struct route *routes, size_t index, struct error *error);
void sink_plan_free(struct sink_plan *plan);

bool sink_plan_equals(const struct sink_plan *a, const struct sink_plan *b);

bool sink_plan_takes(const struct sink_plan *plan, const struct record *record,
                     struct filter_scratch *scratch);

/* These keep one plan for each sink in `folder`. Loading gives NULL if there is none that can still
 * be used, and fails only for one from a later release. Save only when done with the earlier plan,
 * since a failure may leave none. */
bool sink_plan_save(const struct sink_plan *plan, const char *folder, struct error *error);
bool sink_plan_load(const char *folder, const char *name, struct sink_plan **plan,
                    struct error *error);
void sink_plan_delete(const char *folder, const char *name);
