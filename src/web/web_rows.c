#include "web/web_rows.h"

#include <stdlib.h>

#include "base/memory.h"
#include "query/table/table_export.h"
#include "record/format/json_writer.h"
#include "web/web_parameters.h"

enum { DEFAULT_ROWS = 1000, MOST_ROWS = 10000 };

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
    static const char *const roles[] = {[COLUMN_GROUP] = "group",
                                        [COLUMN_INTERVAL] = "interval",
                                        [COLUMN_RESULT] = "result",
                                        [COLUMN_AVERAGE] = "result",
                                        [COLUMN_EXAMPLE] = "example"};
    json_open(out, "columns", '[');
    for (size_t i = 0; i < table->column_count; i++) {
        json_open(out, NULL, '{');
        json_string(out, "name", table->columns[i].name);
        json_string(out, "role", slice_from_text(roles[table->columns[i].role]));
        json_close(out, '}');
    }
    json_close(out, ']');
}

static void write_table(struct web_query *query, const struct table *table)
{
    static const char *const kinds[] = {[NOTE_REMARK] = "remark",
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

static bool run(void *task, struct web_job *job, struct error *error)
{
    return web_query_run(task, job, write_rows, error);
}

static void release(void *task)
{
    web_query_release(task);
    free(task);
}

void web_rows_answer(struct web_request *request)
{
    static const struct web_job_type type = {
        .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};
    struct web_query *query = memory_zeroed(sizeof *query);
    int64_t limit = DEFAULT_ROWS;
    if (web_parameters_number(request, "limit", 1, MOST_ROWS, &limit) &&
        web_query_read(query, request) && web_rows_check(query, request)) {
        query->scope.most_rows = (size_t)limit;
        web_job_start(request, &type, query);
    } else {
        release(query);
    }
}
