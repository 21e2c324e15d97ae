#include "web/web_download.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/table/table_export.h"
#include "record/format/csv.h"
#include "record/format/format.h"
#include "record/format/json_writer.h"
#include "web/web_parameters.h"
#include "web/web_rows.h"

struct download {
    struct web_query query;
    bool is_csv;
    int64_t limit; /* or 0 */
    struct formatter *formatter;
};

static bool end_line(struct download *download)
{
    buffer_append_byte(&download->query.out, '\n');
    return web_query_send_part(&download->query);
}

/* Appends a line that says the download is incomplete, since a file has nowhere else to say so. */
static void add_incomplete(struct download *download, const char *text)
{
    struct buffer *out = &download->query.out;
    if (download->is_csv) {
        char *remark = memory_printf("# %s", text);
        csv_append_cell(slice_from_text(remark), false, out);
        free(remark);
    } else {
        buffer_append_byte(out, '{');
        json_string(out, "incomplete", slice_from_text(text));
        json_close(out, '}');
    }
    buffer_append_byte(out, '\n');
}

static bool add_record(void *context, const struct record *record, struct place place)
{
    (void)place;
    struct download *download = context;
    formatter_append(download->formatter, record, &download->query.out);
    return end_line(download);
}

static bool write_records(struct download *download, struct error *error)
{
    struct web_query *query = &download->query;
    struct format *format = format_parse(download->is_csv ? "csv" : "json", error);
    download->formatter = formatter_new(
        format, (struct format_options){.zone = query->scope.zone, .multiline = download->is_csv});
    if (download->is_csv)
        buffer_append(&query->out, SLICE(FORMAT_CSV_HEAD "\n"));
    query->records.order = QUERY_OLDEST_FIRST;
    struct search_visitor visitor = {add_record, download, (uint64_t)download->limit,
                                     query->refiner};
    bool done = search_each(query->search, &query->records, &visitor, error);
    formatter_free(download->formatter);
    format_free(format);
    return done;
}

static bool write_rows(struct download *download, struct error *error)
{
    struct web_query *query = &download->query;
    struct table table = {0};
    query->scope.most_rows = (size_t)download->limit;
    bool done = answer_rows(query->search, query->statement, &query->scope, &table, error);
    if (done && download->is_csv) {
        table_export_csv_head(&table, &query->out);
        end_line(download);
    }
    for (size_t row = 0; done && row < table.row_count; row++) {
        (download->is_csv ? table_export_csv : table_export_json)(&table, row, &query->out);
        if (!end_line(download))
            break;
    }
    for (size_t i = 0; done && i < table.note_count; i++) {
        if (table.notes[i].kind == NOTE_CUT || table.notes[i].kind == NOTE_LEFT_OUT)
            add_incomplete(download, table.notes[i].text);
    }
    table_free(&table);
    return done;
}

static bool write_file(struct web_query *query, struct error *error)
{
    struct download *download = CONTAINER_OF(query, struct download, query);
    if (!(statement_makes_rows(query->statement) ? write_rows : write_records)(download, error))
        return false;
    struct error damage;
    if (search_describe_damage(query->search, &damage))
        add_incomplete(download, damage.text);
    if (query->lag.length)
        add_incomplete(download, buffer_text(&query->lag));
    uint64_t undecided = search_gaps(query->search)->undecided;
    if (undecided)
        buffer_printf(&query->out,
                      download->is_csv ? "# undecided: %" PRIu64 "\n"
                                       : "{\"undecided\":%" PRIu64 "}\n",
                      undecided);
    return true;
}

static bool run(void *task, struct web_job *job, struct error *error)
{
    struct download *download = task;
    return web_query_run(&download->query, job, write_file, error);
}

static void release(void *task)
{
    struct download *download = task;
    web_query_release(&download->query);
    free(download);
}

static const struct web_job_type json_type = {
    .class = WEB_DOWNLOAD,
    .content_type = "application/x-ndjson",
    .disposition = "attachment; filename=\"logpond.jsonl\"",
    .run = run,
    .release = release,
};

static const struct web_job_type csv_type = {
    .class = WEB_DOWNLOAD,
    .content_type = "text/csv; charset=utf-8",
    .disposition = "attachment; filename=\"logpond.csv\"",
    .run = run,
    .release = release,
};

void web_download_answer(struct web_request *request)
{
    struct download *download = memory_zeroed(sizeof *download);
    struct web_query *query = &download->query;
    if (web_parameters_number(request, "limit", 1, INT64_MAX, &download->limit) &&
        web_parameters_either(request, "format", "json", "csv", &download->is_csv) &&
        web_query_read(query, request) &&
        (!statement_makes_rows(query->statement) || web_rows_check(query, request))) {
        query->timeout = NEVER;
        web_job_start(request, download->is_csv ? &csv_type : &json_type, download);
    } else {
        release(download);
    }
}
