/* A record as a row of `entries`, and back again with every byte as it was, less `raw`.
 *
 * The columns are for people too, so they hold valid UTF-8 and plain JSON. What that loses goes in
 * `exact`, which for most records is NULL: see docs/spool-format.md. */
#pragma once

#include "base/buffer.h"
#include "record/field_list.h"
#include "sink/sqlite/sqlite_call.h"

#define SQLITE_ROW_INSERT "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"

enum { SQLITE_ROW_TEXTS = 7 };

/* Working memory. A zeroed struct is ready for use. */
struct sqlite_row {
    struct buffer texts[SQLITE_ROW_TEXTS];
    struct buffer json;
    struct buffer exact;
    struct field_list fields;
};

void sqlite_row_free(struct sqlite_row *row);

/* Binds the record to SQLITE_ROW_INSERT, and gives about how many bytes it takes. */
size_t sqlite_row_bind(struct sqlite_row *row, int64_t id, const struct record *record,
                       sqlite3_stmt *insert);

/* Reads the current row of a query for `entries.*`, with its id as the position. The record is
 * valid until the next step. Fails only for a row that logpond did not write. */
bool sqlite_row_read(struct sqlite_row *row, sqlite3_stmt *query, struct record *record,
                     struct error *error);
