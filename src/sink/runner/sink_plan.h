/* All that decides where and how a sink writes the records that it takes: its section, less the
 * keys of its route, and the server's zone.
 *
 * A plan owns what it holds, so it outlives the configuration that it came from. It can be stored,
 * so that a replay after a crash makes the same bytes even if the configuration has changed. */
#pragma once

#include "sink/sink_config.h"

struct sink_plan {
    struct sink_config config;
    const struct zone *zone;
    void *place;          /* from the type's `hold_place`, or NULL */
    struct buffer stored; /* equal plans have equal bytes; of a secret's file, only its path */
};

/* It can fail only if the machine has changed since the section was read. */
struct sink_plan *sink_plan_make(const struct sink_config *config, struct error *error);
void sink_plan_free(struct sink_plan *plan);

bool sink_plan_equals(const struct sink_plan *a, const struct sink_plan *b);

/* These keep one plan for each sink in `folder`. Loading gives NULL if there is none that can still
 * be used, and fails only for one from a later release. Save only when done with the earlier plan,
 * since a failure may leave none. */
bool sink_plan_save(const struct sink_plan *plan, const char *folder, struct error *error);
bool sink_plan_load(const char *folder, const char *name, struct sink_plan **plan,
                    struct error *error);
void sink_plan_delete(const char *folder, const char *name);
