#include "query/table/table_layout.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "record/time/time_text.h"

#define BOLD "\033[1m"
#define DIM "\033[2m"
#define CYAN "\033[36m"
#define RESET "\033[0m"

enum { GAP = 2, WIDEST_COLUMN = 64, SHORTEST_BAR = 10, LONGEST_BAR = 40 };

struct table_layout {
    const struct table *table;
    struct table_style style;
    size_t widths[TABLE_MOST_COLUMNS];
    bool is_numeric[TABLE_MOST_COLUMNS];
    size_t time_lengths[TABLE_MOST_COLUMNS]; /* how much of a time's text says something */
    size_t charted;                          /* the column that the bars show */
    size_t bar_width;                        /* 0 with no chart */
    double largest;
    locale_t locale; /* made when first needed */
    struct time_text times;
    struct buffer text;
};

static size_t display_width(struct table_layout *layout, struct slice text)
{
    size_t width = scan_unprintable(text);
    text = slice_after(text, width);
    for (uint32_t character = 0; text.length;) {
        text = slice_after(text, MAX(utf8_decode(text, &character), 1U));
        if (character >= 0x80 && !layout->locale)
            layout->locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
        int cells = 1;
        if (character >= 0x80 && layout->locale) {
            locale_t usual = uselocale(layout->locale);
            cells = wcwidth((wchar_t)character);
            uselocale(usual);
        }
        width += cells < 0 ? 1 : (size_t)cells;
    }
    return width;
}

static bool sets_direction(uint32_t character)
{
    return (character >= 0x202a && character <= 0x202e) ||
           (character >= 0x2066 && character <= 0x2069);
}

/* A tab would undo the alignment, and a change of direction could turn the next columns round. */
static void append_escaped(struct slice text, struct buffer *out)
{
    const char *plain = text.data;
    while ((text = slice_after(text, scan_unprintable(text))).length) {
        uint32_t character = (unsigned char)text.data[0];
        size_t length = character < 0x80 ? 1 : utf8_decode(text, &character);
        if (length && (character == '\t' || sets_direction(character))) {
            escape_text(out, slice_between(plain, text.data));
            if (character == '\t')
                buffer_append(out, SLICE("\\t"));
            else
                buffer_printf(out, "\\u{%x}", (unsigned)character);
            plain = text.data + length;
        }
        text = slice_after(text, MAX(length, 1U));
    }
    escape_text(out, slice_between(plain, text.data));
}

/* Valid until the next call. */
static struct slice show(struct table_layout *layout, size_t column, const struct cell *cell)
{
    struct buffer *text = &layout->text;
    text->length = 0;
    if (cell->type == CELL_ABSENT) {
        buffer_append_byte(text, '-');
    } else if (cell->type == CELL_TIME) {
        time_text_append(&layout->times, cell->time, text);
        text->data[strlen("yyyy-mm-dd")] = ' ';
        text->length = layout->time_lengths[column];
    } else if (layout->table->columns[column].role == COLUMN_AVERAGE) {
        bool is_small = cell->number != 0 && fabs(cell->number) < 1;
        buffer_printf(text, is_small ? "%.3g" : "%.2f", cell->number);
    } else {
        append_escaped(cell->text, text);
    }
    return buffer_slice(text);
}

static size_t time_length(const struct table_layout *layout, size_t column, int64_t time)
{
    int64_t local = time + zone_offset_at(layout->style.zone, time) * SECOND;
    if (layout->table->columns[column].role != COLUMN_INTERVAL)
        return strlen("yyyy-mm-dd hh:mm:ss");
    if (local % MINUTE)
        return strlen(local % SECOND ? "yyyy-mm-dd hh:mm:ss.fff" : "yyyy-mm-dd hh:mm:ss");
    return strlen(local % DAY ? "yyyy-mm-dd hh:mm" : "yyyy-mm-dd");
}

static void measure_column(struct table_layout *layout, size_t column)
{
    const struct table *table = layout->table;
    for (size_t row = 0; row < table->row_count; row++) {
        const struct cell *cell = &table_row(table, row)[column];
        size_t length = cell->type == CELL_TIME ? time_length(layout, column, cell->time) : 0;
        layout->time_lengths[column] = MAX(layout->time_lengths[column], length);
        layout->is_numeric[column] |= cell->type == CELL_NUMBER;
    }
    size_t widest = display_width(layout, table->columns[column].name);
    for (size_t row = 0; row < table->row_count; row++) {
        size_t width = display_width(layout, show(layout, column, &table_row(table, row)[column]));
        if (width > widest && width <= WIDEST_COLUMN)
            widest = width;
    }
    layout->widths[column] = widest;
}

/* The bars show the first column of numbers. */
static void plan_chart(struct table_layout *layout)
{
    const struct table *table = layout->table;
    size_t used = 0;
    for (size_t i = table->column_count; i-- > 0;) {
        used += layout->widths[i] + GAP;
        if (layout->is_numeric[i])
            layout->charted = i;
    }
    for (size_t row = 0; layout->charted && row < table->row_count; row++)
        layout->largest = MAX(layout->largest, table_row(table, row)[layout->charted].number);
    if (layout->largest > 0 && layout->style.width > used + SHORTEST_BAR)
        layout->bar_width = MIN(layout->style.width - used - 1, (size_t)LONGEST_BAR);
}

struct table_layout *table_layout_new(const struct table *table, struct table_style style)
{
    struct table_layout *layout = memory_zeroed(sizeof *layout);
    *layout = (struct table_layout){.table = table, .style = style, .times.zone = style.zone};
    for (size_t i = 0; i < table->column_count; i++)
        measure_column(layout, i);
    if (table->columns[0].role == COLUMN_INTERVAL)
        plan_chart(layout);
    return layout;
}

void table_layout_free(struct table_layout *layout)
{
    if (layout->locale)
        freelocale(layout->locale);
    buffer_free(&layout->text);
    free(layout);
}

static void paint(const struct table_layout *layout, const char *colour, struct buffer *out)
{
    if (layout->style.colour)
        buffer_append(out, slice_from_text(colour));
}

static void pad(size_t count, struct buffer *out)
{
    memset(buffer_reserve(out, count), ' ', count);
    out->length += count;
}

/* `owed` is the padding after the last value, which is written only if something follows. */
static void place(struct table_layout *layout, size_t column, struct slice text, size_t *owed,
                  struct buffer *out)
{
    size_t width = display_width(layout, text);
    size_t spare = layout->widths[column] - MIN(width, layout->widths[column]);
    bool to_the_right = layout->is_numeric[column];
    pad(*owed + (to_the_right ? spare : 0), out);
    buffer_append(out, text);
    *owed = GAP + (to_the_right ? 0 : spare);
}

void table_layout_head(struct table_layout *layout, struct buffer *out)
{
    size_t owed = 0;
    paint(layout, BOLD, out);
    for (size_t i = 0; i < layout->table->column_count; i++) {
        const struct column *column = &layout->table->columns[i];
        layout->text.length = 0;
        append_escaped(column->name, &layout->text);
        if (column->role != COLUMN_EXAMPLE)
            place(layout, i, buffer_slice(&layout->text), &owed, out);
    }
    paint(layout, RESET, out);
}

static void draw_bar(const struct table_layout *layout, double value, struct buffer *out)
{
    enum { FULL_BLOCK = 0x2588, EIGHTHS = 8 };
    unsigned eighths =
        (unsigned)ceil(value / layout->largest * EIGHTHS * (double)layout->bar_width);
    paint(layout, CYAN, out);
    for (unsigned part; (part = MIN(eighths, (unsigned)EIGHTHS)); eighths -= part)
        utf8_append(out, layout->style.unicode ? FULL_BLOCK + EIGHTHS - part : '#');
    paint(layout, RESET, out);
}

void table_layout_row(struct table_layout *layout, size_t row, struct buffer *out)
{
    const struct cell *cells = table_row(layout->table, row);
    size_t owed = 0;
    for (size_t i = 0; i < layout->table->column_count; i++) {
        enum column_role role = layout->table->columns[i].role;
        if (role != COLUMN_EXAMPLE && (role != COLUMN_MARK || cells[i].type != CELL_ABSENT))
            place(layout, i, show(layout, i, &cells[i]), &owed, out);
    }
    for (size_t i = 0; i < layout->table->column_count; i++) {
        if (layout->table->columns[i].role == COLUMN_EXAMPLE &&
            !slice_equals(cells[i].text, cells[i - 1].text)) {
            /* The example goes under its pattern, since the two would not fit side by side. */
            buffer_printf(out, "\n%*s", (int)(layout->widths[0] + GAP), "");
            paint(layout, DIM, out);
            buffer_append(out, show(layout, i, &cells[i]));
            paint(layout, RESET, out);
        }
    }
    if (layout->bar_width && cells[layout->charted].number > 0) {
        pad(owed, out);
        draw_bar(layout, cells[layout->charted].number, out);
    }
}
