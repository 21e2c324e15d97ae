/* Deals with what an earlier connection left in a database's write-ahead log. */
#pragma once

#include "sink/sqlite/sqlite_call.h"

/* Puts all that the database shows on stable storage. Until then none of it may be relied on, and
 * there must be no checkpoint. After a failure, close the database. */
bool sqlite_wal_secure(sqlite3 *db, struct error *error);

/* Before a new database is made at `path`: takes away the side files of the one that was there.
 * A log that holds anything is kept under another name, with a warning. */
bool sqlite_wal_clear_away(const char *path, struct error *error);
