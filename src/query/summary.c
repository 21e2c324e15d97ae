#include "query/summary.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/stage/group_key.h"

#define MEMORY_FOR_A_FIELD (2 * MIB)

struct counter {
    struct counter *next;
    struct counting *counting;
    void *refiner_state;
    uint64_t total;
    uint64_t undecided;
    struct histogram histogram;
    struct groups values[SUMMARY_MOST_FIELDS];
};

struct counting {
    struct summary *summary;
    const struct search_refiner *refiner;
    struct counter *counters;
    bool is_first_pass;
    bool wants[SUMMARY_MOST_FIELDS];
    struct slice keys[SUMMARY_MOST_FIELDS];
};

static void start_values(const struct summary *summary, struct summary_field *field)
{
    grouping_init(&field->values, &(struct group_shape){.count = 0}, MEMORY_FOR_A_FIELD,
                  summary->most_values);
}

void summary_free(struct summary *summary)
{
    histogram_free(&summary->histogram);
    for (size_t i = 0; i < summary->field_count; i++)
        grouping_free(&summary->fields[i].values);
}

bool summary_count_by(struct summary *summary, struct slice name, struct error *error)
{
    if (summary->field_count == SUMMARY_MOST_FIELDS)
        return error_set(error, "top has too many fields; give at most %d", SUMMARY_MOST_FIELDS);
    struct summary_field *field = &summary->fields[summary->field_count];
    if (!group_key_parse_field(name, &field->property, error))
        return false;
    field->name = name;
    start_values(summary, field);
    summary->field_count++;
    return true;
}

static void *add_counter(void *context)
{
    struct counting *counting = context;
    const struct summary *summary = counting->summary;
    const struct search_refiner *refiner = counting->refiner;
    struct counter *counter = memory_zeroed(sizeof *counter);
    counter->next = counting->counters;
    counter->counting = counting;
    counter->refiner_state = refiner ? refiner->make_state(refiner->context) : NULL;
    histogram_init_like(&counter->histogram, &summary->histogram);
    for (size_t i = 0; i < summary->field_count; i++)
        counter->values[i].shape = &summary->fields[i].values.shape;
    return counting->counters = counter;
}

static void count_records(void *state, const struct record *record, uint64_t count)
{
    struct counter *counter = state;
    const struct counting *counting = counter->counting;
    struct summary *summary = counting->summary;
    struct record refined;
    if (counting->refiner) {
        refined = *record;
        record = &refined;
        enum filter_verdict verdict = counting->refiner->refine(counter->refiner_state, &refined);
        counter->undecided += verdict == FILTER_UNDECIDED ? count : 0;
        if (verdict != FILTER_PASSES)
            return;
    }
    counter->total += count;
    histogram_add(&counter->histogram, summary->by_receipt ? record->received : record->time,
                  record->severity, count);
    for (size_t i = 0; i < summary->field_count; i++) {
        struct summary_field *field = &summary->fields[i];
        if (!counting->wants[i])
            continue;
        grouping_add(&field->values, &counter->values[i], property_text(&field->property, record),
                     count);
        if (grouping_is_due(&field->values, &counter->values[i]))
            grouping_collect(&field->values, &counter->values[i]);
    }
}

static bool count_record(void *state, const struct record *record, struct place place)
{
    (void)place;
    count_records(state, record, 1);
    return true;
}

/* Returns whether a field has so many values that it wants another pass. */
static bool end_pass(struct counting *counting)
{
    struct summary *summary = counting->summary;
    for (struct counter *counter; (counter = counting->counters);) {
        counting->counters = counter->next;
        if (counting->is_first_pass) {
            summary->total += counter->total;
            summary->undecided += counter->undecided;
            histogram_merge(&summary->histogram, &counter->histogram);
        }
        for (size_t i = 0; i < summary->field_count; i++)
            grouping_collect(&summary->fields[i].values, &counter->values[i]);
        histogram_free(&counter->histogram);
        free(counter);
    }
    bool wants_more = false;
    for (size_t i = 0; i < summary->field_count; i++) {
        counting->wants[i] = counting->wants[i] && grouping_end_pass(&summary->fields[i].values);
        wants_more |= counting->wants[i];
    }
    counting->is_first_pass = false;
    return wants_more;
}

static void start_afresh(struct counting *counting)
{
    struct summary *summary = counting->summary;
    counting->is_first_pass = false;
    end_pass(counting);
    counting->is_first_pass = true;
    for (size_t i = 0; i < summary->field_count; i++) {
        grouping_free(&summary->fields[i].values);
        start_values(summary, &summary->fields[i]);
        counting->wants[i] = true;
    }
}

/* Asks only for the fields that are counted, so that a source can answer more from stored
 * counts. */
static void ask(struct counting *counting, struct query *query)
{
    const struct summary *summary = counting->summary;
    const struct histogram *histogram = &summary->histogram;
    query->fields = QUERY_FIELD(PROPERTY_SEVERITY) |
                    QUERY_FIELD(summary->by_receipt ? PROPERTY_RECEIVED : PROPERTY_TIME);
    query->grain = histogram->start % histogram->width == 0 ? histogram->width : 0;
    query->keys = counting->keys;
    for (size_t i = 0; i < summary->field_count; i++) {
        const struct property *property = &summary->fields[i].property;
        query->fields |= QUERY_FIELD(property->kind);
        if (property->kind == PROPERTY_FIELD)
            counting->keys[query->key_count++] = property->key;
    }
}

/* A pass in no order is much faster, but only one in order can stop within a part. */
static bool count_in_time(struct counting *counting, struct search *search,
                          const struct query *query, int64_t timeout, struct error *error)
{
    struct summary *summary = counting->summary;
    start_afresh(counting);
    search_set_timeout(search, timeout);
    bool done = search_gather(
        search, query, &(struct search_gatherer){add_counter, count_records, counting}, error);
    if (!done && error->code == ETIME) {
        start_afresh(counting);
        search_forget_undecided(search);
        search_set_timeout(search, timeout);
        struct search_visitor visitor = {count_record, add_counter(counting), 0, NULL};
        done = search_each(search, query, &visitor, error);
    }
    search_set_timeout(search, NEVER);
    summary->undecided = search_gaps(search)->undecided;
    summary->reached = search_reached(search);
    summary->is_partial = !done && error->code == ETIMEDOUT;
    return done || summary->is_partial;
}

bool summary_count(struct summary *summary, struct search *search, const struct query *query,
                   const struct search_refiner *refiner, int64_t timeout, struct error *error)
{
    struct counting counting = {.summary = summary, .refiner = refiner};
    struct query counted = *query;
    if (!refiner)
        ask(&counting, &counted);
    bool done = count_in_time(&counting, search, &counted, timeout, error);
    if (end_pass(&counting) && done) {
        if (summary->is_partial)
            counted.after = place_previous(summary->reached);
        done =
            search_gather(search, &counted,
                          &(struct search_gatherer){add_counter, count_records, &counting}, error);
        end_pass(&counting);
    }
    return done;
}

size_t summary_rank(struct summary_field *field, size_t limit)
{
    groups_rank(&field->values.groups, limit, grouping_compare_bytes, NULL);
    return MIN(limit, field->values.groups.count);
}
