/* A record as a row of `entries`, and back again with every byte as it was, less `raw`. */
#pragma once

#include "base/buffer.h"
#include "sink/database_row.h"
#include "sink/sqlite/sqlite_call.h"

enum { SQLITE_ROW_NUMBERS = 5 };

/* A zeroed struct is ready for use, and so is one that has been freed. */
struct sqlite_row {
    int64_t numbers[SQLITE_ROW_NUMBERS];
    struct buffer texts[DATABASE_ROW_TEXTS];
    struct buffer json;
    struct buffer exact;
    struct field_list fields;
};

void sqlite_row_free(struct sqlite_row *row);

/* Copies the record in, and gives about how many bytes it will take. */
size_t sqlite_row_fill(struct sqlite_row *row, int64_t id, const struct record *record);

/* A statement that inserts `count` rows, for the caller to finalize. */
sqlite3_stmt *sqlite_row_compile_insert(sqlite3 *db, size_t count, struct error *error);

/* `rows` has as many as the statement takes. Fails with SINK_REFUSED if one of them is at fault. */
bool sqlite_row_insert(sqlite3_stmt *insert, const struct sqlite_row *rows, struct error *error);

/* Appends what to select in place of `entries.*`. `wanted` is from database_row_columns. */
void sqlite_row_list_columns(unsigned wanted, struct buffer *sql);

/* Reads the current row of a query for `entries.*` or for those columns, with its id as the
 * position. The record is valid until the next step. Fails only for a row that logpond did not
 * write. */
bool sqlite_row_read(struct sqlite_row *row, sqlite3_stmt *query, unsigned wanted,
                     struct record *record, struct error *error);
