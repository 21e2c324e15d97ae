/* Input: a line with a query, then a frame to answer it on. */
#include <stdlib.h>

#include "base/clock.h"
#include "fuzz.h"
#include "query/row_builder.h"
#include "query/table/table_export.h"
#include "query/table/table_layout.h"
#include "records.h"
#include "strict_json.h"

static void check_table(const struct table *table, const struct zone *zone)
{
    struct table_layout *layout =
        table_layout_new(table, (struct table_style){.zone = zone, .unicode = true, .width = 80});
    struct buffer text = {0};
    for (size_t row = 0; row < table->row_count; row++) {
        text.length = 0;
        table_export_json(table, row, &text);
        fuzz_require(strict_json_is_compact(buffer_slice(&text)), "a row is JSON",
                     buffer_slice(&text));
        table_export_csv(table, row, &text);
        table_layout_head(layout, &text);
        table_layout_row(layout, row, &text);
        for (size_t i = 0; i < text.length; i++)
            text.data[i] = text.data[i] == '\n' ? ' ' : text.data[i];
        fuzz_require_line(buffer_slice(&text));
    }
    buffer_free(&text);
    table_layout_free(layout);
}

/* The record is added again with each of some ends of its message, to make several groups. */
static void make_rows(const struct statement *statement, struct record record)
{
    struct error error;
    struct answer_scope scope = {.range = {record.time, record.time + 1},
                                 .zone = zone_find(SLICE("CET-1CEST,M3.5.0,M10.5.0/3"), &error),
                                 .most_bytes = 2 * KIB};
    struct query query = answer_query(statement, &scope);
    struct row_builder *builder = row_builder_new(statement, &scope, &query, &error);
    fuzz_require(builder, "a range with a start suits any query", record.message);
    struct slice message = record.message;
    do {
        for (size_t skipped = 0; skipped <= message.length && skipped < 6; skipped++) {
            record.message = slice_after(message, skipped);
            row_builder_add(row_builder_add_worker(builder), &record, skipped + 1);
        }
    } while (row_builder_end_pass(builder));
    struct table table = {0};
    row_builder_finish(builder, &table);
    check_table(&table, scope.zone);
    table_free(&table);
    row_builder_free(builder);
}

void fuzz_one(struct slice input)
{
    struct record record;
    struct error error = {0};
    size_t column = 0;
    char *text = records_split_input(input, &record);
    struct statement *statement = statement_parse(text, &column, &error);
    if (!statement) {
        fuzz_require(error.text[0] && column >= 1 && column <= strlen(text) + 1,
                     "a refusal has a reason, and a column in the query", input);
    } else if (statement_makes_rows(statement)) {
        make_rows(statement, record);
    } else {
        struct stage_runner *runner = stage_runner_new(statement);
        stage_runner_apply(runner, &record);
        stage_runner_free(runner);
    }
    statement_free(statement);
    free(text);
}
