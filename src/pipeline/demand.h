/* Measures whether the work for one reader needs more than one core.
 *
 * Passing a batch from one core to another adds to its total cost. So help from workers pays
 * only for a reader that would otherwise run flat out, and not for one that waits for its
 * destination or for a core. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"

/* Starts zeroed. */
struct demand {
    bool exceeds_a_core;
    int64_t help; /* the CPU time that workers have spent for the reader */

    /* The rest is private. */
    int64_t measured_at;
    int64_t cpu_time;
};

/* Call it on the reader's own thread, between batches. */
void demand_update(struct demand *demand);
