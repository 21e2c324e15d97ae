/* A table for people: aligned columns, with a sender's text escaped. A value that is far wider than
 * the others pushes the rest of its line along, and is never cut. */
#pragma once

#include "query/table/table.h"
#include "record/time/zone.h"

struct table_style {
    const struct zone *zone;
    bool colour;
    bool unicode; /* a chart may be drawn with block characters */
    size_t width; /* of the terminal, whose spare room takes a chart of intervals; or 0 */
};

struct table_layout;

/* Borrows the table. */
struct table_layout *table_layout_new(const struct table *table, struct table_style style);
void table_layout_free(struct table_layout *layout);

/* These append no line end after their last line. */
void table_layout_head(struct table_layout *layout, struct buffer *out);
void table_layout_row(struct table_layout *layout, size_t row, struct buffer *out);
