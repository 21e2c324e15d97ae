#include "web/web_summary.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/time/calendar.h"
#include "sink/sqlite/sqlite_summary.h"
#include "status/json_writer.h"
#include "web/web_parameters.h"
#include "web/web_query.h"

enum {
    DEFAULT_BUCKETS = 60,
    MOST_BUCKETS = 500,
    DEFAULT_VALUES = 10,
    MOST_VALUES = 1000,
    MOST_TOPS = 4
};

#define TALLY_SIZE (4 * MIB)

struct top {
    struct slice name;
    struct sqlite_tally tally;
};

struct summary {
    struct web_query query;
    int64_t most_buckets;
    int64_t most_values;
    char *top_names;
    struct top tops[MOST_TOPS];
    size_t top_count;
    struct sqlite_histogram histogram;
    uint64_t buckets[MOST_BUCKETS][SEVERITY_COUNT];
    uint64_t total;
};

static bool note_time(void *time, const struct record *record)
{
    *(int64_t *)time = record->received;
    return false;
}

static bool settle_range(struct web_query *query, struct error *error)
{
    struct sqlite_query *records = &query->records;
    if (records->until == INT64_MAX)
        records->until = MAX(query->now, records->since + 1);
    if (records->since > INT64_MIN)
        return true;
    records->since = records->until - HOUR; /* if there is no record */
    struct sqlite_query oldest = SQLITE_QUERY_ALL;
    oldest.until = records->until;
    oldest.oldest_first = true;
    return sqlite_search_each(query->search, &oldest, note_time, &records->since, error);
}

static int64_t next_width(int64_t width)
{
    static const int64_t round[] = {MILLISECOND,
                                    5 * MILLISECOND,
                                    20 * MILLISECOND,
                                    100 * MILLISECOND,
                                    250 * MILLISECOND,
                                    SECOND,
                                    2 * SECOND,
                                    5 * SECOND,
                                    10 * SECOND,
                                    15 * SECOND,
                                    30 * SECOND,
                                    MINUTE,
                                    2 * MINUTE,
                                    5 * MINUTE,
                                    10 * MINUTE,
                                    15 * MINUTE,
                                    30 * MINUTE,
                                    HOUR,
                                    2 * HOUR,
                                    3 * HOUR,
                                    6 * HOUR,
                                    12 * HOUR,
                                    DAY,
                                    2 * DAY,
                                    7 * DAY};
    for (size_t i = 0; i < COUNT_OF(round); i++) {
        if (round[i] > width)
            return round[i];
    }
    return 2 * width;
}

/* Buckets start at round times, so they stay put as a range such as "the last hour" moves on. */
static void lay_out_buckets(struct summary *summary)
{
    const struct sqlite_query *range = &summary->query.records;
    struct sqlite_histogram *histogram = &summary->histogram;
    histogram->buckets = summary->buckets;
    do {
        int64_t width = histogram->width = next_width(histogram->width);
        int64_t round_start = range->since - (range->since % width + width) % width;
        histogram->start = MAX(round_start, CALENDAR_EARLIEST);
        histogram->count = (size_t)((range->until - histogram->start + width - 1) / width);
    } while (histogram->count > (size_t)summary->most_buckets);
}

static bool count(void *context, const struct record *record)
{
    struct summary *summary = context;
    summary->total++;
    sqlite_histogram_add(&summary->histogram, record);
    for (size_t i = 0; i < summary->top_count; i++)
        sqlite_tally_add(&summary->tops[i].tally, record);
    return true;
}

static void write_histogram(const struct sqlite_histogram *histogram, struct buffer *out)
{
    json_open(out, "histogram", '{');
    json_time(out, "start", histogram->start);
    json_duration(out, "width", histogram->width);
    json_open(out, "buckets", '[');
    for (size_t i = 0; i < histogram->count; i++) {
        json_open(out, NULL, '[');
        for (size_t severity = 0; severity < SEVERITY_COUNT; severity++)
            json_number(out, NULL, histogram->buckets[i][severity]);
        json_close(out, ']');
    }
    json_close(out, ']');
    json_close(out, '}');
}

static void write_top(const struct summary *summary, const struct top *top, struct buffer *out)
{
    json_string(out, NULL, top->name);
    buffer_append(out, SLICE(":{\"values\":["));
    const struct sqlite_count **ranks = sqlite_tally_rank(&top->tally);
    uint64_t others = summary->total;
    for (size_t i = 0; i < MIN(top->tally.counts.count, (size_t)summary->most_values); i++) {
        json_open(out, NULL, '{');
        json_string(out, "value", ranks[i]->entry.name);
        json_number(out, "count", ranks[i]->records);
        json_close(out, '}');
        others -= ranks[i]->records;
    }
    free((void *)ranks);
    json_close(out, ']');
    json_number(out, "others", others);
    json_close(out, '}');
}

static void write_coverage(const struct web_query *query, bool partial, struct buffer *out)
{
    json_boolean(out, "partial", partial);
    if (partial) {
        struct sqlite_progress progress = sqlite_search_progress(query->search);
        json_time(out, "covers_from",
                  MAX(query->records.since, MIN(progress.received, query->records.until)));
        json_number(out, "next", (uint64_t)progress.id);
    } else {
        json_null(out, "covers_from");
        json_null(out, "next");
    }
}

static bool write_summary(struct web_query *query, struct web_job *job, struct error *error)
{
    struct summary *summary = CONTAINER_OF(query, struct summary, query);
    /* The time limit is for the counting, which alone can give a part of its answer. */
    sqlite_search_limit(query->search, NEVER, web_job_cancellation(job));
    if (!settle_range(query, error))
        return false;
    lay_out_buckets(summary);
    sqlite_search_limit(query->search, clock_steady() + query->timeout, web_job_cancellation(job));
    bool partial = false;
    if (!web_query_each(query, count, summary, &partial, error))
        return false;

    struct buffer *out = &query->out;
    json_open(out, NULL, '{');
    json_time(out, "since", query->records.since);
    json_time(out, "until", query->records.until);
    json_number(out, "total", summary->total);
    write_histogram(&summary->histogram, out);
    json_open(out, "top", '{');
    for (size_t i = 0; i < summary->top_count; i++)
        write_top(summary, &summary->tops[i], out);
    json_close(out, '}');
    write_coverage(query, partial, out);
    web_query_tell_undecided(query);
    buffer_append(out, SLICE("}\n"));
    return true;
}

static bool run(void *task, struct web_job *job, struct error *error)
{
    struct summary *summary = task;
    return web_query_run(&summary->query, job, write_summary, error);
}

static void release(void *task)
{
    struct summary *summary = task;
    for (size_t i = 0; i < summary->top_count; i++)
        sqlite_tally_free(&summary->tops[i].tally);
    free(summary->top_names);
    web_query_release(&summary->query);
    free(summary);
}

static bool add_top(struct summary *summary, struct slice name, struct error *error)
{
    struct property property;
    if (summary->top_count == MOST_TOPS)
        return error_set(error, "top has too many fields; give at most %d", MOST_TOPS);
    if (!sqlite_tally_parse(name, &property, error))
        return false;
    summary->tops[summary->top_count++] =
        (struct top){name, {.property = property, .most_bytes = TALLY_SIZE}};
    return true;
}

static bool read_tops(struct summary *summary, struct web_request *request)
{
    const char *given = web_request_parameter(request, "top");
    summary->top_names = memory_strdup(given ? given : "host,app");
    struct slice names = slice_from_text(summary->top_names);
    struct error error;
    for (struct slice name; (name = slice_next_item(&names)).length;) {
        if (!add_top(summary, name, &error))
            return web_request_blame(request, "top", 0, error.text);
    }
    return true;
}

void web_summary_answer(struct web_request *request)
{
    static const struct web_job_type type = {
        .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};
    struct summary *summary = memory_zeroed(sizeof *summary);
    summary->most_buckets = DEFAULT_BUCKETS;
    summary->most_values = DEFAULT_VALUES;
    /* A range may lie across the edge of a bucket, however wide, so it needs two. */
    if (web_parameters_number(request, "buckets", 2, MOST_BUCKETS, &summary->most_buckets) &&
        web_parameters_number(request, "limit", 1, MOST_VALUES, &summary->most_values) &&
        read_tops(summary, request) && web_query_read(&summary->query, request))
        web_job_start(request, &type, summary);
    else
        release(summary);
}
