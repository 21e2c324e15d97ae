/* What a sink's thread keeps from one attempt at delivery to the next, for the files of this
 * folder. Other threads use only `health`, `counts`, `sources.aside` and the atomic members. */
#pragma once

#include "base/diag.h"
#include "sink/runner/culprit_search.h"
#include "sink/runner/record_counts.h"
#include "sink/runner/record_notes.h"
#include "sink/runner/sink_feed.h"
#include "sink/runner/sink_link.h"
#include "sink/runner/sink_plan.h"
#include "sink/runner/stall_watch.h"

struct sink_work {
    const char *state_dir;
    struct timeline *timeline;
    struct feed_sources sources;
    struct sink_link link;
    struct sink_health health;
    struct record_counts counts;
    struct stall_watch *stall_watch;
    atomic_bool awaits_records; /* the thread is in no call of the sink, and so cannot block */

    /* Other settings take over at that position, or at that time on the steady clock. */
    _Atomic uint64_t switch_plan_at; /* else UINT64_MAX */
    _Atomic int64_t switch_plan_by;  /* else NEVER */

    uint64_t fresh;    /* see sink_setup */
    unsigned failures; /* likewise */

    struct culprit_search search;
    struct error refusal; /* the error of the latest refusal */
    struct record_notes refused;
    bool has_newly_refused; /* since the last failure */
    struct record_notes settled;
    struct diag_limit set_aside_reports;
};

/* A sink that is open, which must not move. */
struct open_sink {
    struct sink_setup setup;
    struct sink *self;
};

/* Moves the cursor of a closed sink over the records, up to `end`, that arrived while it was out of
 * the configuration. Its position then says whose records come first, if it shares its files. */
void sink_work_pass_absence(struct sink_work *work, uint64_t end);

/* The cursor may move meanwhile, to the position that the destination holds. */
bool sink_work_open(struct sink_work *work, const struct sink_plan *plan, struct open_sink *sink,
                    struct error *error);
void sink_work_close(struct sink_work *work, const struct open_sink *sink);
