/* One attempt at delivery, from a sink's open to its close: it follows the cursor through the
 * sink's feed, and drives the sink. For the runner's thread alone. */
#pragma once

#include "sink/runner/sink_work.h"

enum attempt_goal {
    UNTIL_TOLD,    /* until a stop, or until other settings take over */
    UNTIL_REPLAYED /* likewise, or until past what the destination may hold already */
};

enum attempt_outcome {
    ATTEMPT_FINISHED, /* the server is stopping */
    ATTEMPT_REACHED_GOAL,
    ATTEMPT_FAILED,
    ATTEMPT_REFUSED /* it failed, and the search for the record at fault goes on at once */
};

enum attempt_outcome sink_attempt_run(struct sink_work *work, const struct sink_plan *plan,
                                      enum attempt_goal goal, struct error *error);
