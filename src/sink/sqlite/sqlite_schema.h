/* The tables of the SQLite sink. `application_id` marks a database as logpond's, and
 * `user_version` counts the migrations that it has had. */
#pragma once

#include "sink/sqlite/sqlite_call.h"

/* Gives the version, which is 0 for an empty database. Fails for another program's database, and
 * for one that a newer logpond made. Only reads. */
bool sqlite_schema_check(sqlite3 *db, int *version, struct error *error);

/* Brings a database that passes the check up to date, all or nothing. Close it after a failure. */
bool sqlite_schema_migrate(sqlite3 *db, struct error *error);
