/* Calls into SQLite that report failure as an error value. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"
#include "library/sqlite.h"

/* The fix for a file that is of no use as a database. */
#define SQLITE_START_ANEW "move it away, and the sink starts a new database with its backlog"

/* Describes the last failure on `db`. The code is EBUSY if another connection holds a lock, and
 * ENOSPC if the disk may be full. Returns false. */
bool sqlite_explain(sqlite3 *db, struct error *error);

/* The same for a call that returns its status without recording it on `db`. */
bool sqlite_explain_status(sqlite3 *db, int status, struct error *error);

/* These give a connection for one thread at a time, or NULL. */
sqlite3 *sqlite_open_to_write(const char *path, struct error *error);

/* With `is_immutable` only the main file is read, and no lock is taken and no side file made.
 * `path` is absolute. */
sqlite3 *sqlite_open_to_read(const char *path, bool is_immutable, struct error *error);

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
