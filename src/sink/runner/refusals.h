/* What a sink's thread does about records that cannot be delivered: it acts out the steps of a
 * culprit_search, and sets records aside. */
#pragma once

#include "sink/runner/sink_work.h"

/* Takes note of a failure of `write`, `flush` or `commit`, before the counts are rewound. Returns
 * whether it was a refusal, with something to try at once. */
bool refusals_note(struct sink_work *work, struct error *error);

/* Tries a later record than the suspect, in a sink that it opens for that. Returns whether there is
 * something to try at once, and if not, sets the error. */
bool refusals_try_witness(struct sink_work *work, const struct sink_plan *plan,
                          struct error *error);

/* Whether the chosen record at `index` is to be set aside. */
static inline bool refusals_must_set_aside(const struct sink_work *work,
                                           const struct routed_batch *routed, size_t index)
{
    uint64_t position = routed_batch_record(routed, index)->position;
    return routed->is_undecided[index] ||
           (work->search.has_culprit && work->search.suspect == position) ||
           record_notes_find(&work->refused, position);
}

/* Sets that record aside and marks it in the span. With `when-full = skip` and no room to set it
 * aside, gives the record up instead. */
bool refusals_set_aside(struct sink_work *work, const struct sink_plan *plan,
                        const struct routed_batch *routed, size_t index, struct counted_span *span,
                        struct error *error);
