#include "web/web_rows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "query/drill_down.h"
#include "query/stage/stage.h"
#include "query/table/table_export.h"
#include "record/format/json_writer.h"
#include "web/web_parameters.h"

enum { DEFAULT_ROWS = 1000, MOST_ROWS = 10000 };

struct rows_task {
    struct web_query query;
    char *text; /* of the query */
};

bool web_rows_check(const struct web_query *query, struct web_request *request)
{
    struct error error;
    if (!statement_makes_rows(query->statement))
        return web_request_blame(request, "filter", 0,
                                 "the query gives records; end it with stats, top or patterns, or "
                                 "ask /api/records");
    if (web_request_parameter(request, "before"))
        return web_request_blame(request, "before", 0, "rows have no pages; leave out before");
    return answer_check(query->statement, &query->scope, &error) ||
           web_request_blame(request, "since", 0, error.text);
}

static void write_columns(const struct table *table, struct buffer *out)
{
    static const char *const roles[] = {
        [COLUMN_GROUP] = "group",    [COLUMN_INTERVAL] = "interval", [COLUMN_RESULT] = "result",
        [COLUMN_AVERAGE] = "result", [COLUMN_EXAMPLE] = "example",   [COLUMN_MARK] = "mark"};
    static const char *const units[] = {
        [UNIT_RECORDS] = "records", [UNIT_MILLISECONDS] = "milliseconds", [UNIT_BYTES] = "bytes"};
    json_open(out, "columns", '[');
    for (size_t i = 0; i < table->column_count; i++) {
        json_open(out, NULL, '{');
        json_string(out, "name", table->columns[i].name);
        json_string(out, "role", slice_from_text(roles[table->columns[i].role]));
        if (table->units[i] != UNIT_UNKNOWN)
            json_string(out, "unit", slice_from_text(units[table->units[i]]));
        json_close(out, '}');
    }
    json_close(out, ']');
}

/* From the start of one row's interval to the end of another's. */
static struct time_range span_of(const struct web_query *query, const struct table *table,
                                 size_t first, size_t last)
{
    return (struct time_range){table_row(table, first)->time,
                               interval_next(query->statement->rows->every, query->scope.zone,
                                             table_row(table, last)->time)};
}

static void write_range(struct time_range range, struct buffer *out)
{
    json_time(out, "since", range.since);
    json_time(out, "until", range.until);
}

static void write_behind(struct web_query *query, const struct table *table)
{
    const char *text = CONTAINER_OF(query, struct rows_task, query)->text;
    struct buffer *out = &query->out;
    struct buffer filter = {0};
    json_open(out, "behind", '[');
    for (size_t row = 0; row < table->row_count && web_query_send_part(query); row++) {
        filter.length = 0;
        drill_append_row(text, query->statement, table, row, &filter);
        buffer_append(out, row ? SLICE(",{") : SLICE("{"));
        json_string(out, "filter", buffer_slice(&filter));
        if (query->statement->rows->every.length) {
            struct time_range span = span_of(query, table, row, row);
            write_range((struct time_range){MAX(span.since, query->scope.range.since),
                                            MIN(span.until, query->scope.range.until)},
                        out);
        }
        json_close(out, '}');
    }
    json_close(out, ']');
    buffer_free(&filter);
}

static void write_every(struct web_query *query, const struct table *table)
{
    json_open(&query->out, "every", '{');
    json_duration(&query->out, "width", query->statement->rows->every.length);
    if (table->row_count)
        write_range(span_of(query, table, 0, table->row_count - 1), &query->out);
    json_close(&query->out, '}');
}

static void write_table(struct web_query *query, const struct table *table)
{
    static const char *const kinds[] = {[NOTE_REMARK] = "remark",
                                        [NOTE_UNIT] = "remark",
                                        [NOTE_LEFT_OUT] = "left-out",
                                        [NOTE_APPROXIMATE] = "approximate",
                                        [NOTE_CUT] = "cut"};
    struct buffer *out = &query->out;
    json_open(out, NULL, '{');
    write_columns(table, out);
    json_open(out, "rows", '[');
    for (size_t row = 0; row < table->row_count && web_query_send_part(query); row++) {
        if (row)
            buffer_append_byte(out, ',');
        table_export_json(table, row, out);
    }
    json_close(out, ']');
    write_behind(query, table);
    if (query->statement->rows->every.length)
        write_every(query, table);
    json_number(out, "more", table->rows_past_limit);
    for (size_t i = 0; i < table->note_count; i++)
        web_query_note(query, kinds[table->notes[i].kind], slice_from_text(table->notes[i].text));
    web_query_end_answer(query, search_gaps(query->search)->undecided);
}

static bool write_rows(struct web_query *query, struct error *error)
{
    struct table table = {0};
    bool done = answer_rows(query->search, query->statement, &query->scope, &table, error) &&
                web_query_note_left_out(query, error);
    if (done)
        write_table(query, &table);
    table_free(&table);
    return done;
}

static bool run(void *context, struct web_job *job, struct error *error)
{
    struct rows_task *task = context;
    return web_query_run(&task->query, job, write_rows, error);
}

static void release(void *context)
{
    struct rows_task *task = context;
    web_query_release(&task->query);
    free(task->text);
    free(task);
}

void web_rows_answer(struct web_request *request)
{
    static const struct web_job_type type = {
        .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};
    struct rows_task *task = memory_zeroed(sizeof *task);
    struct web_query *query = &task->query;
    int64_t limit = DEFAULT_ROWS;
    if (web_parameters_number(request, "limit", 1, MOST_ROWS, &limit) &&
        web_query_read(query, request) &&
        web_parameters_either(request, "empty", "keep", "fit", &query->scope.empty_rows_must_fit) &&
        web_rows_check(query, request)) {
        query->scope.most_rows = (size_t)limit;
        query->scope.keeps_origins = true;
        task->text = memory_strdup(web_request_parameter(request, "filter"));
        web_job_start(request, &type, task);
    } else {
        release(task);
    }
}
