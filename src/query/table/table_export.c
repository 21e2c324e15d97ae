#include "query/table/table_export.h"

#include "base/escape.h"
#include "record/format/csv.h"
#include "record/time/time_text.h"

static void append_json_string(struct slice text, struct buffer *out)
{
    buffer_append_byte(out, '"');
    escape_json(out, text);
    buffer_append_byte(out, '"');
}

/* The text of a time lasts as long as `room`. */
static struct slice text_of(const struct cell *cell, char room[TIME_TEXT_SIZE])
{
    return cell->type == CELL_TIME ? time_text_format(&(struct time_text){0}, cell->time, room)
                                   : cell->text;
}

void table_export_json(const struct table *table, size_t row, struct buffer *out)
{
    char room[TIME_TEXT_SIZE];
    const struct cell *cells = table_row(table, row);
    for (size_t i = 0; i < table->column_count; i++) {
        buffer_append_byte(out, i ? ',' : '{');
        append_json_string(table->columns[i].name, out);
        buffer_append_byte(out, ':');
        if (cells[i].type == CELL_ABSENT)
            buffer_append(out, SLICE("null"));
        else if (cells[i].type == CELL_NUMBER)
            buffer_append(out, cells[i].text);
        else
            append_json_string(text_of(&cells[i], room), out);
    }
    buffer_append_byte(out, '}');
}

void table_export_csv_head(const struct table *table, struct buffer *out)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (i)
            buffer_append_byte(out, ',');
        csv_append_cell(table->columns[i].name, true, out);
    }
}

void table_export_csv(const struct table *table, size_t row, struct buffer *out)
{
    char room[TIME_TEXT_SIZE];
    const struct cell *cells = table_row(table, row);
    /* CSV readers skip an empty line, so a lone absent value is written as "". */
    if (table->column_count == 1 && cells[0].type == CELL_ABSENT)
        buffer_append(out, SLICE("\"\""));
    for (size_t i = 0; i < table->column_count; i++) {
        if (i)
            buffer_append_byte(out, ',');
        csv_append_cell(text_of(&cells[i], room), true, out);
    }
}
