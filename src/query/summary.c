#include "query/summary.h"

#include <sys/param.h>

#include "base/clock.h"

void summary_free(struct summary *summary)
{
    histogram_free(&summary->histogram);
    for (size_t i = 0; i < summary->field_count; i++)
        value_counts_free(&summary->fields[i]);
}

bool summary_count_by(struct summary *summary, struct slice name, size_t most_bytes,
                      struct error *error)
{
    if (summary->field_count == SUMMARY_MOST_FIELDS)
        return error_set(error, "top has too many fields; give at most %d", SUMMARY_MOST_FIELDS);
    if (!value_counts_init(&summary->fields[summary->field_count], name, most_bytes, error))
        return false;
    summary->field_count++;
    return true;
}

static bool take_time(void *time, const struct record *record, struct place place)
{
    (void)place;
    *(int64_t *)time = record->time;
    return false;
}

static bool bound_range(struct search *search, struct query *query, int64_t now,
                        struct error *error)
{
    if (query->time.until == INT64_MAX)
        query->time.until = MAX(now, query->time.since + 1);
    if (query->time.since > INT64_MIN)
        return true;
    query->time.since = query->time.until - HOUR; /* This stands if there is no record. */
    struct query oldest = QUERY_ALL;
    oldest.time.until = query->time.until;
    oldest.order = QUERY_OLDEST_FIRST;
    return search_each(search, &oldest,
                       &(struct search_visitor){take_time, &query->time.since, 1, NULL}, error);
}

bool summary_count_by_time(struct summary *summary, struct search *search, struct query *query,
                           int64_t now, size_t most_buckets, struct error *error)
{
    if (!bound_range(search, query, now, error))
        return false;
    histogram_init(&summary->histogram, query->time.since, query->time.until, most_buckets);
    return true;
}

unsigned summary_fields(const struct summary *summary)
{
    unsigned fields = 0;
    if (summary->histogram.count)
        fields = QUERY_FIELD(PROPERTY_TIME) | QUERY_FIELD(PROPERTY_SEVERITY);
    for (size_t i = 0; i < summary->field_count; i++)
        fields |= QUERY_FIELD(summary->fields[i].property.kind);
    return fields;
}

void summary_add(struct summary *summary, const struct record *record, uint64_t records)
{
    summary->total += records;
    histogram_add(&summary->histogram, record, records);
    for (size_t i = 0; i < summary->field_count; i++)
        value_counts_add(&summary->fields[i], record, records);
}

static bool count_one(void *summary, const struct record *record, struct place place)
{
    (void)place;
    summary_add(summary, record, 1);
    return true;
}

bool search_count(struct search *search, const struct query *query, struct summary *summary,
                  struct error *error)
{
    struct query counted = *query;
    counted.fields = summary_fields(summary);
    return search_each(search, &counted, &(struct search_visitor){count_one, summary, 0, NULL},
                       error);
}
