/* Drops what a datagram socket's senders send past their rate, and tells of it in the log stream.
 * A sender's drops are summed into one record once they pause, and at growing intervals while they
 * go on.
 *
 * It belongs to the reactor's thread. */
#pragma once

#include "input/intake.h"

/* Set `source`, and zero the rest. */
struct excess {
    struct source *source;
    struct name_table senders;
    uint64_t unnamed; /* records dropped while that table was full */
    int64_t unnamed_since;
    struct event_handler *timer;
};

/* Call it just before intake_end, if the input has rates. Takes the records that `peer` may not
 * send off the end of the run. */
void excess_drop(struct excess *excess, const struct address *peer, struct batch_builder *batch);

/*
 * Reports the drops that have not been reported yet, and frees the state. Call it before
 * intake_remove.
 */
void excess_release(struct excess *excess);
