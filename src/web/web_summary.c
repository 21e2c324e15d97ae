#include "web/web_summary.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "query/summary.h"
#include "record/format/json_writer.h"
#include "web/web_parameters.h"
#include "web/web_query.h"

enum { DEFAULT_BUCKETS = 60, MOST_BUCKETS = 500, DEFAULT_VALUES = 10, MOST_VALUES = 1000 };

struct summary_task {
    struct web_query query;
    int64_t most_buckets;
    int64_t most_values;
    struct time_range span; /* of the histogram */
    char *top_names;
    struct summary summary;
};

static void write_histogram(const struct histogram *histogram, struct buffer *out)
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

static void note_cut(struct web_query *query, const struct summary_field *field)
{
    char *text = memory_printf("%.*s has too many values to hold, so some with up to %" PRIu64
                               " records each are missing from its commonest; narrow the search",
                               SLICE_PRINTF(field->name), field->values.cut_records);
    web_query_note(query, "cut", slice_from_text(text));
    free(text);
}

static void write_top(struct summary_task *task, struct summary_field *field)
{
    struct buffer *out = &task->query.out;
    size_t count = summary_rank(field, (size_t)task->most_values);
    struct group **values = field->values.groups.list;
    if (field->values.is_cut && (!count || values[count - 1]->records <= field->values.cut_records))
        note_cut(&task->query, field);
    json_string(out, NULL, field->name);
    buffer_append(out, SLICE(":{\"values\":["));
    uint64_t others = task->summary.total;
    for (size_t i = 0; i < count; i++) {
        const struct group *group = values[i];
        json_open(out, NULL, '{');
        json_string(out, "value", group->key);
        json_number(out, "count", group->records);
        json_close(out, '}');
        others -= MIN(others, group->records); /* A second pass may have seen newer records. */
    }
    json_close(out, ']');
    json_number(out, "others", others);
    json_close(out, '}');
}

struct first_time {
    bool by_receipt;
    int64_t time;
};

static bool take_time(void *context, const struct record *record, struct place place)
{
    (void)place;
    struct first_time *first = context;
    first->time = first->by_receipt ? record->received : record->time;
    return true;
}

/* Gives the time of the first record after that place, or leaves `time` alone if there is none. */
static bool find_first_time(struct web_query *query, struct place after, int64_t *time,
                            struct error *error)
{
    struct query first = QUERY_ALL;
    first.order = QUERY_OLDEST_FIRST;
    first.after = after;
    first.fields = QUERY_FIELD(PROPERTY_TIME) | QUERY_FIELD(PROPERTY_RECEIVED);
    struct first_time found = {query->scope.by_receipt, *time};
    bool done = search_each(query->search, &first,
                            &(struct search_visitor){take_time, &found, 1, NULL}, error);
    *time = found.time;
    return done;
}

/* Gives the histogram a start and an end if it lacks them. The query's range stays open, so a
 * record from a fast clock is still counted, just as it is listed. */
static bool close_span(struct summary_task *task, struct error *error)
{
    struct time_range *span = &task->span;
    if (span->until == INT64_MAX)
        span->until = MAX(task->query.now, span->since + 1);
    if (span->since > INT64_MIN)
        return true;
    int64_t oldest = INT64_MAX;
    bool done = find_first_time(&task->query, PLACE_START, &oldest, error);
    span->since = oldest < span->until ? oldest : span->until - HOUR;
    return done;
}

static void write_counts(struct summary_task *task, int64_t covers_from)
{
    struct summary *summary = &task->summary;
    struct buffer *out = &task->query.out;
    json_open(out, NULL, '{');
    json_time(out, "since", task->span.since);
    json_time(out, "until", task->span.until);
    json_number(out, "total", summary->total);
    write_histogram(&summary->histogram, out);
    if (summary->histogram.has_strays)
        web_query_note(&task->query, "outside-histogram",
                       SLICE("some records are dated before or after the histogram, and count in "
                             "its first or last bar; a sender's clock may be wrong"));
    json_open(out, "top", '{');
    for (size_t i = 0; i < summary->field_count; i++)
        write_top(task, &summary->fields[i]);
    json_close(out, '}');
    json_boolean(out, "partial", summary->is_partial);
    if (summary->is_partial)
        json_time(out, "covers_from", MAX(task->span.since, MIN(covers_from, task->span.until)));
    else
        json_null(out, "covers_from");
    web_query_write_next(&task->query, summary->is_partial ? &summary->reached : NULL);
    web_query_end_answer(&task->query, summary->undecided);
}

static bool write_summary(struct web_query *query, struct error *error)
{
    struct summary_task *task = CONTAINER_OF(query, struct summary_task, query);
    struct summary *summary = &task->summary;
    /* The time limit is for the counting, which alone can give a part of its answer. */
    search_set_timeout(query->search, NEVER);
    if (!close_span(task, error))
        return false;
    summary->by_receipt = query->scope.by_receipt;
    histogram_init(&summary->histogram, task->span.since, task->span.until,
                   (size_t)task->most_buckets);
    int64_t covers_from = INT64_MAX;
    if (!summary_count(summary, query->search, &query->records, query->refiner, query->timeout,
                       error) ||
        (summary->is_partial &&
         !find_first_time(query, place_previous(summary->reached), &covers_from, error)) ||
        !web_query_note_left_out(query, error))
        return false;
    write_counts(task, covers_from);
    return true;
}

static bool run(void *context, struct web_job *job, struct error *error)
{
    struct summary_task *task = context;
    return web_query_run(&task->query, job, write_summary, error);
}

static void release(void *context)
{
    struct summary_task *task = context;
    summary_free(&task->summary);
    free(task->top_names);
    web_query_release(&task->query);
    free(task);
}

static bool read_tops(struct summary_task *task, struct web_request *request)
{
    const char *given = web_request_parameter(request, "top");
    task->top_names = memory_strdup(given ? given : "host,app");
    struct slice names = slice_from_text(task->top_names);
    struct error error;
    task->summary.most_values = (size_t)task->most_values;
    for (struct slice name; (name = slice_next_item(&names)).length;) {
        if (!summary_count_by(&task->summary, name, &error))
            return web_request_blame(request, "top", 0, error.text);
    }
    return true;
}

static bool read_span(struct summary_task *task, struct web_request *request)
{
    struct time_range *span = &task->span;
    *span = task->query.scope.range;
    return web_parameters_time(request, "start", task->query.scope.zone, task->query.now,
                               &span->since) &&
           web_parameters_time(request, "end", task->query.scope.zone, task->query.now,
                               &span->until) &&
           (span->since < span->until ||
            web_request_blame(request, "start", 0, "start is not before end; swap them"));
}

void web_summary_answer(struct web_request *request)
{
    static const struct web_job_type type = {
        .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};
    struct summary_task *task = memory_zeroed(sizeof *task);
    task->most_buckets = DEFAULT_BUCKETS;
    task->most_values = DEFAULT_VALUES;
    task->query.ignores_rows = true;
    if (web_parameters_number(request, "buckets", 2, MOST_BUCKETS, &task->most_buckets) &&
        web_parameters_number(request, "limit", 1, MOST_VALUES, &task->most_values) &&
        read_tops(task, request) && web_query_read(&task->query, request) &&
        read_span(task, request))
        web_job_start(request, &type, task);
    else
        release(task);
}
