#include "sink/runner/refusals.h"

#include "base/loss.h"

static bool is_refusal(const struct error *error)
{
    return error->code == SINK_REFUSED || error->code == SINK_PERHAPS_REFUSED;
}

bool refusals_note(struct sink_work *work, struct error *error)
{
    bool knows_culprits = work->has_newly_refused && error->code == SINK_REFUSED;
    work->has_newly_refused = false;
    if (knows_culprits)
        return true;
    uint64_t first = 0;
    uint64_t count =
        is_refusal(error) ? record_counts_in_doubt(&work->counts, &work->settled, &first) : 0;
    if (count == 0)
        return false;
    work->refusal = *error;
    return culprit_search_refused(&work->search, count, first, error->code == SINK_REFUSED,
                                  clock_steady());
}

/* Finds the position of the sink's record that is `distance` records after the suspect. If there
 * are fewer, it finds the last one, which is the suspect itself if there is no other. */
static bool find_witness(struct sink_work *work, uint64_t distance, uint64_t *position,
                         bool *is_last, struct error *error)
{
    *position = work->search.suspect;
    struct sink_feed *feed = sink_feed_new(&work->sources, NULL, *position + 1);
    enum spool_read read = SPOOL_READ_BATCH;
    while (distance && (read == SPOOL_READ_BATCH || read == SPOOL_READ_SEGMENT_END) &&
           !work->link.cancelled && !work->link.superseded) {
        struct fed_batch batch = {0};
        read = sink_feed_next(feed, &batch, error);
        for (size_t i = batch.first; distance && i < batch.end; i++) {
            uint64_t candidate = routed_batch_record(batch.routed, i)->position;
            if (!batch.routed->is_undecided[i] && !record_notes_find(&work->settled, candidate)) {
                *position = candidate;
                distance--;
            }
        }
    }
    sink_feed_free(feed);
    *is_last = distance > 0;
    return read != SPOOL_READ_FAILED;
}

static bool offer_alone(struct sink_work *work, const struct open_sink *sink, uint64_t position,
                        struct error *error)
{
    struct sink_feed *feed = sink_feed_new(&work->sources, NULL, position);
    struct fed_batch batch;
    const struct sink_ops *ops = sink->self->ops;
    error_set(error, "a record has left the spool"); /* as it may, under when-full = skip */
    bool accepted = sink_feed_next(feed, &batch, error) == SPOOL_READ_BATCH &&
                    batch.first < batch.end &&
                    routed_batch_record(batch.routed, batch.first)->position == position &&
                    ops->write(sink->self, routed_batch_record(batch.routed, batch.first), error) &&
                    (!ops->flush || ops->flush(sink->self, position + 1, error)) &&
                    (!ops->commit || ops->commit(sink->self, position + 1, true, error));
    sink_feed_free(feed);
    return accepted;
}

static bool hold_trial(struct sink_work *work, const struct sink_plan *plan, uint64_t position,
                       struct error *error)
{
    struct open_sink sink;
    if (!sink_work_open(work, plan, &sink, error))
        return false;
    work->link.is_on_trial = true;
    bool accepted = offer_alone(work, &sink, position, error);
    bool is_taken_back = sink.self->ops->takes_back_trials;
    sink_work_close(work, &sink);
    work->link.is_on_trial = false;
    if (accepted && !is_taken_back)
        record_notes_add(&work->settled,
                         (struct record_note){.position = position, .how = NOTED_DELIVERED});
    return accepted;
}

bool refusals_try_witness(struct sink_work *work, const struct sink_plan *plan, struct error *error)
{
    struct culprit_search *search = &work->search;
    uint64_t position = 0;
    bool is_last = false;
    search->wants_witness = false;
    if (!find_witness(work, culprit_search_witness_distance(search), &position, &is_last, error))
        return false;
    bool has_witness = position != search->suspect;
    if (has_witness && hold_trial(work, plan, position, error)) {
        culprit_search_witness_accepted(search, position, clock_steady());
        return true;
    }
    if (has_witness && !is_refusal(error))
        return false;
    *error = work->refusal;
    if (error->code == SINK_REFUSED)
        error_add_fix(error, "that record is set aside once the destination takes a later one");
    return culprit_search_witness_failed(search, is_last);
}

static const char undecided_reason[] =
    "a filter cannot decide on it, since a ~ pattern gave up or not all its fields could be read";

bool refusals_set_aside(struct sink_work *work, const struct sink_plan *plan,
                        const struct routed_batch *routed, size_t index, struct counted_span *span,
                        struct error *error)
{
    const struct record *parsed = routed_batch_record(routed, index);
    bool is_undecided = routed->is_undecided[index];
    const struct record_note *refusal = record_notes_find(&work->refused, parsed->position);
    bool was_sought = !is_undecided && !refusal;
    const char *reason = is_undecided ? undecided_reason
                         : refusal    ? refusal->reason
                                      : work->refusal.text;
    struct aside_record record = {.kind = is_undecided ? ASIDE_UNDECIDED : ASIDE_REFUSED,
                                  .position = parsed->position,
                                  .reason = slice_from_text(reason)};
    record_batch_frame_of(routed->batch, parsed, &record.origin, &record.frame);
    const char *name = plan->config.name;
    struct record_note settled = {.position = record.position, .how = NOTED_ASIDE};
    if (set_aside_add(work->sources.aside, &record, error)) {
        loss_add(is_undecided ? LOSS_UNDECIDED : LOSS_REFUSED, 1);
        diag_limited(&work->set_aside_reports, DIAG_WARNING,
                     "sink \"%s\" has set aside a record from %.*s, which `logpond refused %s` "
                     "shows: %s",
                     name, SLICE_PRINTF(slice_head(parsed->host, 255)), name, reason);
    } else if (error->code == EFBIG && plan->config.when_full == WHEN_FULL_SKIP) {
        settled.how = NOTED_GIVEN_UP;
        loss_add(LOSS_SKIPPED, 1);
        diag_limited(&work->set_aside_reports, DIAG_WARNING,
                     "sink \"%s\" gives up a record (when-full = skip), since %s", name,
                     error->text);
    } else {
        if (was_sought)
            culprit_search_reprieve(&work->search);
        return false;
    }
    record_notes_add(&work->settled, settled);
    record_counts_mark_settled(span, settled);
    if (was_sought)
        culprit_search_set_aside(&work->search, clock_steady());
    return true;
}
