/* One attempt at delivery, from a sink's open to its close: it follows the cursor through the
 * spool, parses and filters each record, and drives the sink. For the runner's thread alone. */
#pragma once

#include "base/diag.h"
#include "record/parse/parser.h"
#include "sink/runner/sink_link.h"
#include "sink/runner/sink_plan.h"
#include "sink/runner/tally.h"

/* What lasts from one attempt to the next. */
struct sink_work {
    struct spool *spool;
    const char *state_dir;
    struct timeline *timeline;
    struct sink_link link;
    struct sink_health health;
    struct tally tally;
    _Atomic uint64_t hand_over_at; /* where other settings take over; else UINT64_MAX */

    struct parser *parser;
    struct filter_scratch *scratch;
    uint64_t fresh;    /* see sink_setup */
    unsigned failures; /* likewise */
    uint64_t abandoned;
    struct diag_limit abandoned_limit;
};

enum attempt_goal {
    UNTIL_TOLD,    /* by a stop, or by `hand_over_at` */
    UNTIL_REPLAYED /* or that, or the end of what the destination may hold already */
};

enum attempt_outcome {
    ATTEMPT_FINISHED, /* the server is stopping */
    ATTEMPT_REACHED_GOAL,
    ATTEMPT_FAILED
};

enum attempt_outcome sink_attempt_run(struct sink_work *work, const struct sink_plan *plan,
                                      enum attempt_goal goal, struct error *error);
