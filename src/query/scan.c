/* What source.h offers to a source: chiefly, the test of its candidates. */
#include "base/clock.h"
#include "base/memory.h"
#include "query/pass.h"

/* A pass that has made no progress gets this much extra time, or else each retry would time out at
 * the same point. */
#define TIME_TO_GET_STARTED SECOND

bool scan_may_continue(const struct scan *scan, struct error *error)
{
    const struct pass *pass = scan->pass;
    int64_t grace = scan->has_advanced || pass->has_read_a_part ? 0 : TIME_TO_GET_STARTED;
    return pass_is_wanted(pass, error) &&
           (pass->deadline == NEVER || clock_steady() <= pass->deadline + grace ||
            pass_time_out(error));
}

void scan_add_part(struct scan *scan, struct part part)
{
    struct pass *pass = scan->pass;
    if (!place_is_before(pass->query.after, part.last) ||
        !place_is_before(part.first, pass->query.before))
        return;
    if (pass->part_count == pass->part_capacity) {
        pass->part_capacity = 2 * pass->part_capacity + 64;
        pass->parts = memory_resize(pass->parts, pass->part_capacity, sizeof part);
    }
    pass->parts[pass->part_count++] = part;
    pass->records += part.records;
}

void scan_advance(struct scan *scan, struct place place)
{
    scan->has_advanced = true;
    scan->advanced = place;
}

static enum filter_verdict judge(const struct scan *scan, const struct record *record,
                                 struct place place)
{
    const struct query *query = &scan->query;
    if (!time_range_holds(query->time, record->time) ||
        !time_range_holds(query->received, record->received) ||
        (scan->tests_places &&
         !(place_is_before(query->after, place) && place_is_before(place, query->before))) ||
        (query->host.length && !slice_equals(record->host, query->host) &&
         !slice_is_keyword(record->host, scan->pass->host)))
        return FILTER_FAILS;
    return query->filter ? filter_judge(query->filter, record, scan->reader->scratch)
                         : FILTER_PASSES;
}

/* A pattern can take milliseconds on one record, so this is checked after every record, with the
 * cheapest clock. */
static bool must_stop(const struct pass *pass)
{
    const atomic_bool *cancelled = pass->search->cancelled;
    return pass->is_over || (cancelled && *cancelled) ||
           (pass->deadline != NEVER && clock_read(CLOCK_MONOTONIC_COARSE) > pass->deadline);
}

static bool hand_on(struct scan *scan, const struct record *record, struct place place,
                    enum filter_verdict verdict, uint64_t count)
{
    const struct pass *pass = scan->pass;
    scan_advance(scan, place);
    scan->wants_more =
        verdict == FILTER_FAILS || pass->type->take(scan, record, place, verdict, count);
    if (scan->wants_more && must_stop(pass)) {
        scan->wants_more = false;
        scan->was_stopped = true;
    }
    return scan->wants_more;
}

bool scan_wants_more(const struct scan *scan)
{
    return scan->wants_more;
}

bool scan_offer(struct scan *scan, const struct record *record, int64_t stamp)
{
    struct place place = {stamp, (int64_t)record->position};
    return hand_on(scan, record, place, judge(scan, record, place), 1);
}

bool scan_offer_matches(struct scan *scan, const struct record *record, int64_t stamp,
                        uint64_t count)
{
    return hand_on(scan, record, (struct place){stamp, (int64_t)record->position}, FILTER_PASSES,
                   count);
}

void scan_report_damage(struct scan *scan, uint64_t records, const struct error *cause)
{
    struct damage *damage = &scan->damage;
    if (damage->reports++ == 0)
        damage->cause = memory_strdup(cause->text);
    damage->records += records;
    damage->is_uncounted |= records == 0;
}
