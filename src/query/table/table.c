#include "query/table/table.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

void table_free(struct table *table)
{
    for (size_t i = 0; i < table->note_count; i++)
        free(table->notes[i].text);
    free(table->notes);
    free(table->cells);
    arena_free(&table->memory);
    *table = (struct table){0};
}

struct cell *table_add_row(struct table *table)
{
    size_t row_size = table->column_count * sizeof *table->cells;
    if (table->row_count == table->row_capacity) {
        table->row_capacity += table->row_capacity / 2 + 16;
        table->cells = memory_resize(table->cells, table->row_capacity, row_size);
    }
    return memset(table_row(table, table->row_count++), 0, row_size);
}

struct cell table_text_cell(struct slice text, struct arena *memory)
{
    if (text.length == 0)
        return (struct cell){.type = CELL_ABSENT};
    text.data = memcpy(arena_take(memory, text.length), text.data, text.length);
    return (struct cell){.type = CELL_TEXT, .text = text};
}

struct cell table_number_cell(struct slice text, double number, struct arena *memory)
{
    return (struct cell){CELL_NUMBER, table_text_cell(text, memory).text, {.number = number}};
}

struct cell table_count_cell(uint64_t count, struct arena *memory)
{
    char text[24];
    snprintf(text, sizeof text, "%" PRIu64, count);
    return table_number_cell(slice_from_text(text), (double)count, memory);
}

void table_add_note(struct table *table, enum note_kind kind, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    table->notes = memory_resize(table->notes, table->note_count + 1, sizeof *table->notes);
    table->notes[table->note_count++] = (struct note){kind, memory_strdup(text)};
}
