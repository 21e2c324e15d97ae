/* Sees to it that no row is lost in a database's write-ahead log, between one connection and the
 * next. */
#pragma once

#include "sink/sqlite/sqlite_call.h"

/* Puts all that the database shows on stable storage. Until then none of it may be relied on, and
 * there must be no checkpoint. After a failure, close the database. */
bool sqlite_wal_secure(sqlite3 *db, struct error *error);

/* Moves the log into the main file, as far as readers allow. SQLite's own last checkpoint does not
 * if another program has the database open, or if the file was moved. */
void sqlite_wal_empty(sqlite3 *db);

/* Before the file at `path` is opened: takes away side files that belong to an earlier one. A log
 * that holds anything is kept under another name, with a warning. */
bool sqlite_wal_clear_stale(const char *path, struct error *error);
