/* Calls into SQLite that report failure as an error value. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"

/* Describes the last failure on `db`. The code is EBUSY if another connection holds a lock.
 * Returns false. */
bool sqlite_explain(sqlite3 *db, struct error *error);

/* Runs statements for their effect. */
bool sqlite_run(sqlite3 *db, const char *sql, struct error *error);

/* For the caller to finalize. */
sqlite3_stmt *sqlite_compile(sqlite3 *db, const char *sql, struct error *error);

/* Runs a compiled statement that gives no rows, and readies it for the next use. */
bool sqlite_execute(sqlite3_stmt *statement, struct error *error);
