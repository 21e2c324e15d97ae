#include "cli/search_printer.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/escape.h"
#include "base/memory.h"
#include "cli/command.h"
#include "cli/progress_line.h"
#include "query/context.h"
#include "query/left_out.h"
#include "query/stage_runners.h"
#include "query/table/table_export.h"
#include "query/table/table_layout.h"
#include "record/format/csv.h"

#define OUTPUT_CHUNK (64 * KIB)

enum { USUAL_WIDTH = 80 };

struct printer {
    const struct search_request *request;
    struct progress_line progress;
    struct formatter *formatter;
    struct buffer out;
    bool has_failed;
    struct error *error;
};

static bool flush(struct printer *printer)
{
    struct buffer *out = &printer->out;
    progress_line_hide(&printer->progress);
    if (out->length && !printer->has_failed &&
        (fwrite(out->data, 1, out->length, stdout) != out->length || fflush(stdout) != 0)) {
        error_from_errno(printer->error, "cannot print the result");
        printer->has_failed = true;
    }
    out->length = 0;
    return !printer->has_failed;
}

static bool end_line(struct printer *printer)
{
    buffer_append_byte(&printer->out, '\n');
    return printer->out.length < OUTPUT_CHUNK || flush(printer);
}

static bool add_record(void *context, const struct record *record, bool is_match)
{
    struct printer *printer = context;
    if (printer->request->marks_matches)
        buffer_append(&printer->out, is_match ? SLICE("> ") : SLICE("  "));
    formatter_append(printer->formatter, record, &printer->out);
    return end_line(printer);
}

static bool add_match(void *context, const struct record *record, struct place place)
{
    (void)place;
    return add_record(context, record, true);
}

static bool print_records(struct printer *printer, struct search *search, const struct query *query)
{
    const struct search_request *request = printer->request;
    size_t limit = request->scope.most_rows;
    printer->formatter = formatter_new(
        request->format, (struct format_options){.zone = request->scope.zone,
                                                 .colour = command_may_use_colour(),
                                                 .multiline = request->output == OUTPUT_CSV});
    if (request->output == OUTPUT_CSV)
        buffer_append(&printer->out, SLICE(FORMAT_CSV_HEAD "\n"));
    struct stage_runners runners;
    const struct search_refiner *refiner = stage_runners_init(&runners, request->statement);
    struct search_visitor visitor = {add_match, printer, limit, refiner};
    struct context_request around = {limit, refiner, request->context, add_record, printer};
    bool more = false;
    bool done = request->context ? context_visit(search, query, &around, &more, printer->error)
                                 : search_newest(search, query, &visitor, &more, printer->error);
    done = done && flush(printer);
    if (done && more)
        diag(DIAG_INFO,
             "there are more matches than the newest %zu; raise --limit, or use 0 for all", limit);
    struct error note;
    if (done && statement_explain_emptiness(request->statement, &note))
        diag(DIAG_INFO, "%s", note.text);
    stage_runners_free(&runners);
    formatter_free(printer->formatter);
    return done;
}

static bool expects_utf8(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *locale = getenv(variables[i]);
        if (locale && *locale)
            return strcasestr(locale, "utf-8") || strcasestr(locale, "utf8");
    }
    return false;
}

static void add_aligned(struct printer *printer, const struct table *table)
{
    struct table_style style = {printer->request->scope.zone, command_may_use_colour(),
                                expects_utf8(), 0};
    struct winsize window;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0)
        style.width = window.ws_col ? window.ws_col : USUAL_WIDTH;
    struct table_layout *layout = table_layout_new(table, style);
    table_layout_head(layout, &printer->out);
    for (size_t row = 0; end_line(printer) && row < table->row_count; row++)
        table_layout_row(layout, row, &printer->out);
    table_layout_free(layout);
}

/* Like the output of uniq -c. */
static void add_count(struct printer *printer, const struct table *table, size_t row)
{
    struct buffer *out = &printer->out;
    struct slice value = table_row(table, row)[0].text;
    struct slice count = table_row(table, row)[1].text;
    if (printer->request->output == OUTPUT_JSON) {
        buffer_append(out, SLICE("{\"value\":\""));
        escape_json(out, value);
        buffer_printf(out, "\",\"count\":%.*s}", SLICE_PRINTF(count));
    } else {
        buffer_printf(out, "%*.*s ", (int)table_row(table, 0)[1].text.length, SLICE_PRINTF(count));
        escape_text(out, value.length ? value : SLICE("-"));
    }
}

static void add_table(struct printer *printer, const struct table *table)
{
    const struct search_request *request = printer->request;
    if (request->output == OUTPUT_PLAIN && !request->is_count_by) {
        if (table->row_count)
            add_aligned(printer, table);
        return;
    }
    if (request->output == OUTPUT_CSV) {
        table_export_csv_head(table, &printer->out);
        end_line(printer);
    }
    for (size_t row = 0; row < table->row_count && !printer->has_failed; row++) {
        if (request->output == OUTPUT_CSV)
            table_export_csv(table, row, &printer->out);
        else if (request->is_count_by)
            add_count(printer, table, row);
        else
            table_export_json(table, row, &printer->out);
        end_line(printer);
    }
}

static bool print_rows(struct printer *printer, struct search *search)
{
    const struct search_request *request = printer->request;
    struct table table = {0};
    bool done = answer_rows(search, request->statement, &request->scope, &table, printer->error);
    if (done)
        add_table(printer, &table);
    done = done && flush(printer);
    if (done && table.rows_past_limit)
        diag(DIAG_INFO, "shown: %s%zu of %zu %s; raise --limit, or use 0 for all",
             request->is_count_by ? "the commonest " : "", table.row_count,
             table.row_count + table.rows_past_limit, request->is_count_by ? "values" : "rows");
    for (size_t i = 0; done && i < table.note_count; i++)
        diag(note_is_warning(&table.notes[i]) ? DIAG_WARNING : DIAG_INFO, "%s",
             table.notes[i].text);
    table_free(&table);
    return done;
}

static bool note_left_out(struct printer *printer, struct search *search, const struct query *query)
{
    struct buffer note = {0};
    bool done = left_out_describe(search, query, printer->request->statement, &note, &(bool){false},
                                  printer->error);
    progress_line_hide(&printer->progress);
    if (done && note.length)
        diag(DIAG_WARNING, "%s; add --received to go by the time of receipt", buffer_text(&note));
    buffer_free(&note);
    return done;
}

bool search_printer_run(struct source_address address, const struct search_request *request,
                        struct error *error)
{
    struct search *search = search_open(address, error);
    if (!search)
        return false;
    struct printer printer = {
        .request = request, .progress = progress_line_start(), .error = error};
    search_watch_progress(search, progress_line_show, &printer.progress);
    struct query query = answer_query(request->statement, &request->scope);
    bool done = statement_makes_rows(request->statement) ? print_rows(&printer, search)
                                                         : print_records(&printer, search, &query);
    progress_line_hide(&printer.progress);
    if (done)
        command_warn_of_undecided(search_gaps(search)->undecided);
    done =
        done && note_left_out(&printer, search, &query) && !search_describe_damage(search, error);
    buffer_free(&printer.out);
    search_close(search);
    return done;
}
