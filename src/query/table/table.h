/* The rows that a query gives, and what the reader must know about them. A zeroed struct is an
 * empty table. To write one out, see table_export.h and table_layout.h. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "record/property.h"

enum cell_type { CELL_ABSENT, CELL_TEXT, CELL_NUMBER, CELL_TIME };

struct cell {
    enum cell_type type;
    struct slice text; /* a sender's bytes unescaped, or a number as JSON has it */
    union {
        double number; /* near enough to sort and draw by */
        int64_t time;
        const struct pattern_leaf *leaf; /* in a pattern's cell, if the scope has `keeps_origins` */
    };
};

enum column_role {
    COLUMN_GROUP,    /* a value that the row's records share */
    COLUMN_INTERVAL, /* the time at which the row's interval starts */
    COLUMN_RESULT,   /* of a function */
    COLUMN_AVERAGE,  /* the same, with more digits than a reader wants */
    COLUMN_EXAMPLE,
    COLUMN_MARK /* "yes", or absent */
};

enum unit { UNIT_UNKNOWN, UNIT_RECORDS, UNIT_MILLISECONDS, UNIT_BYTES };

struct column {
    struct slice name; /* as the query wrote it; no two are the same */
    enum column_role role;
    struct property property; /* what `where` takes it for */
};

enum { TABLE_MOST_COLUMNS = 32 };

enum note_kind {
    NOTE_REMARK,
    NOTE_UNIT,        /* a remark on how to read a column */
    NOTE_LEFT_OUT,    /* some records or values could not be used */
    NOTE_APPROXIMATE, /* some numbers are estimates */
    NOTE_CUT          /* some rows are missing, which the caller did not ask for */
};

struct note {
    enum note_kind kind;
    char *text; /* may hold a sender's bytes */
};

static inline bool note_is_warning(const struct note *note)
{
    return note->kind != NOTE_REMARK && note->kind != NOTE_UNIT;
}

struct table {
    const struct column *columns;
    size_t column_count;
    struct cell *cells; /* row after row */
    size_t row_count;
    size_t rows_past_limit; /* left out for the caller's `most_rows` */
    struct note *notes;
    size_t note_count;
    enum unit units[TABLE_MOST_COLUMNS];

    /* Only with `keeps_origins`. For each field that makes a group, whether a filter on its value
     * might pass other records than the group's. */
    bool is_ambiguous[TABLE_MOST_COLUMNS];
    struct pattern_leaf *leaves;
    size_t leaf_count;

    size_t row_capacity;
    struct arena memory; /* for the cells' text */
};

void table_free(struct table *table);

static inline struct cell *table_row(const struct table *table, size_t row)
{
    return table->cells + row * table->column_count;
}

/* Gives a new last row of absent cells, which stays in place until the next is added. */
struct cell *table_add_row(struct table *table);

/* These make cells whose text is in `memory`. Empty text is absent. */
struct cell table_text_cell(struct slice text, struct arena *memory);
struct cell table_count_cell(uint64_t count, struct arena *memory);
struct cell table_number_cell(struct slice text, double number, struct arena *memory);

void table_add_note(struct table *table, enum note_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
