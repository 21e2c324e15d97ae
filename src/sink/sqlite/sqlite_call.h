/* Calls into SQLite that report failure as an error value. */
#pragma once

#include <sqlite3.h>
#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

/* Describes the last failure on `db`. The code is EBUSY if another connection holds a lock, and
 * ENOSPC if the disk may be full. Returns false. */
bool sqlite_explain(sqlite3 *db, struct error *error);

/* The same for a call that leaves its status with the caller alone. */
bool sqlite_explain_status(sqlite3 *db, int status, struct error *error);

/* Runs statements for their effect. */
bool sqlite_run(sqlite3 *db, const char *sql, struct error *error);

/* For the caller to finalize. */
sqlite3_stmt *sqlite_compile(sqlite3 *db, const char *sql, struct error *error);

/* Runs a compiled statement that gives no rows, and readies it for the next use. */
bool sqlite_execute(sqlite3_stmt *statement, struct error *error);

/* A row of integers. With no row, or for NULL, they are 0. */
struct sqlite_answer {
    bool found;
    int64_t column[5];
};

/* Runs one statement with as many of `values` as it has parameters, and gives its first row.
 * `answer` may be NULL. */
bool sqlite_ask(sqlite3 *db, const char *sql, const int64_t *values, struct sqlite_answer *answer,
                struct error *error);

/* Borrows the text until the statement has run. Empty text is NULL. */
static inline void sqlite_bind_text(sqlite3_stmt *statement, int parameter, struct slice text)
{
    sqlite3_bind_text64(statement, parameter, text.length ? text.data : NULL, text.length,
                        SQLITE_STATIC, SQLITE_UTF8);
}

/* Text or a blob, valid until the next step. For a connection opened with SQLITE_OPEN_NOMUTEX. */
static inline struct slice sqlite_column(sqlite3_stmt *statement, int column)
{
    sqlite3_value *value = sqlite3_column_value(statement, column);
    const char *data = sqlite3_value_blob(value);
    return (struct slice){data, data ? (size_t)sqlite3_value_bytes(value) : 0};
}
