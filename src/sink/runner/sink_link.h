/* The runner's side of what sink.h offers a sink. */
#pragma once

#include <stdatomic.h>

#include "sink/runner/sink_health.h"
#include "sink/sink.h"
#include "spool/cursor.h"

/* With no spool behind it, as in `logpond send`, it is zeroed but for `cancel_fd`. */
struct sink_link {
    struct cursor *cursor;
    _Atomic uint64_t confirmed;  /* in place of a cursor */
    _Atomic uint64_t alerts_end; /* follows the last alert that the sink was given */
    atomic_bool is_on_trial;
    atomic_bool cancelled;
    int cancel_fd; /* readable once cancelled, to end a sink_wait */

    struct formatter *formatter; /* of the open sink, if it makes lines */
    struct slice line;           /* of the record in hand, if it is made already */

    struct sink_health *health; /* told when one wait lasts for seconds */
    atomic_bool superseded;     /* other settings are waiting, so such a wait is given up */
    bool stalled;               /* a wait has stalled, and no recovery has been seen since */
};

bool sink_link_init(struct sink_link *link, struct cursor *cursor, struct sink_health *health,
                    struct error *error);
void sink_link_destroy(struct sink_link *link);

/* From any thread: makes every sink_wait fail, now and later. */
void sink_link_cancel(struct sink_link *link);
