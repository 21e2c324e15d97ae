#include "web/web_summary.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/summary.h"
#include "record/format/json_writer.h"
#include "web/web_parameters.h"
#include "web/web_query.h"

enum { DEFAULT_BUCKETS = 60, MOST_BUCKETS = 500, DEFAULT_VALUES = 10, MOST_VALUES = 1000 };

#define MEMORY_FOR_A_FIELD (4 * MIB)

struct summary_task {
    struct web_query query;
    int64_t most_buckets;
    int64_t most_values;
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

static void write_top(const struct value_counts *counts, size_t limit, struct buffer *out)
{
    json_string(out, NULL, counts->name);
    buffer_append(out, SLICE(":{\"values\":["));
    struct top_values top = value_counts_top(counts, limit);
    for (size_t i = 0; i < top.count; i++) {
        json_open(out, NULL, '{');
        json_string(out, "value", top.values[i]->entry.name);
        json_number(out, "count", top.values[i]->records);
        json_close(out, '}');
    }
    free((void *)top.values);
    json_close(out, ']');
    json_number(out, "others", top.others);
    json_close(out, '}');
}

static void write_coverage(struct web_query *query, bool partial)
{
    struct buffer *out = &query->out;
    json_boolean(out, "partial", partial);
    if (partial) {
        json_time(out, "covers_from", query->records.time.until);
        web_query_write_next(query, search_reached(query->search));
    } else {
        json_null(out, "covers_from");
        web_query_write_next(query, PLACE_END);
    }
}

static bool write_summary(struct web_query *query, struct error *error)
{
    struct summary_task *task = CONTAINER_OF(query, struct summary_task, query);
    struct summary *summary = &task->summary;
    /* The time limit is for the counting, which alone can give a part of its answer. */
    search_set_timeout(query->search, NEVER);
    if (!summary_count_by_time(summary, query->search, &query->records, query->now,
                               (size_t)task->most_buckets, error))
        return false;
    search_set_timeout(query->search, query->timeout);
    bool partial = !search_count(query->search, &query->records, summary, error);
    if (partial && error->code != ETIMEDOUT)
        return false;

    struct buffer *out = &query->out;
    json_open(out, NULL, '{');
    json_time(out, "since", query->records.time.since);
    json_time(out, "until", query->records.time.until);
    json_number(out, "total", summary->total);
    write_histogram(&summary->histogram, out);
    json_open(out, "top", '{');
    for (size_t i = 0; i < summary->field_count; i++)
        write_top(&summary->fields[i], (size_t)task->most_values, out);
    json_close(out, '}');
    write_coverage(query, partial);
    web_query_write_undecided(query);
    buffer_append(out, SLICE("}\n"));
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
    for (struct slice name; (name = slice_next_item(&names)).length;) {
        if (!summary_count_by(&task->summary, name, MEMORY_FOR_A_FIELD, &error))
            return web_request_blame(request, "top", 0, error.text);
    }
    return true;
}

void web_summary_answer(struct web_request *request)
{
    static const struct web_job_type type = {
        .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};
    struct summary_task *task = memory_zeroed(sizeof *task);
    task->most_buckets = DEFAULT_BUCKETS;
    task->most_values = DEFAULT_VALUES;
    if (web_parameters_number(request, "buckets", 2, MOST_BUCKETS, &task->most_buckets) &&
        web_parameters_number(request, "limit", 1, MOST_VALUES, &task->most_values) &&
        read_tops(task, request) && web_query_read(&task->query, request))
        web_job_start(request, &type, task);
    else
        release(task);
}
