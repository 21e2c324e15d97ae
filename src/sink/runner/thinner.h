/* The thread that thins the spool's backlog down to what the stuck sinks' filters will take. */
#pragma once

#include "sink/runner/sink_plan.h"
#include "spool/cursor.h"

struct thinner;

struct thinner *thinner_start(struct spool *spool, struct error *error);

/* Takes over a plan, by which that cursor's records are judged from now on. With none, as for a
 * sink that has been removed, they are all kept. */
void thinner_assign(struct thinner *thinner, const struct cursor *cursor, struct sink_plan *plan);

/* After spool_finish. Accepts NULL. */
void thinner_stop(struct thinner *thinner);
