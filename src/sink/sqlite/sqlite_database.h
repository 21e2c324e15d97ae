/* Opens the SQLite sink's database for writing: durable at each commit, and readable by others all
 * the while, even by those who cannot write its folder. */
#pragma once

#include "sink/sqlite/sqlite_call.h"
#include "sink/sqlite/sqlite_sink.h"

/* Fails if this user may not write the database, or if a later logpond made it. Damage is no
 * failure here, since it holds up only the sink. Changes nothing. */
bool sqlite_database_probe(const char *path, struct error *error);

/* Makes the file, its folders and its tables as needed. A database that is not logpond's, or is too
 * new, is refused untouched. Calls on the result wait a few seconds for another writer's lock,
 * through `link`; if that is NULL they do not wait. */
sqlite3 *sqlite_database_open(const struct sqlite_settings *settings, struct sink_link *link,
                              struct error *error);

/* Drops what is not committed. Accepts NULL. */
void sqlite_database_close(sqlite3 *db);

/* To be called before anything that the database shows is relied on: see sqlite_wal_secure. */
bool sqlite_database_secure(sqlite3 *db, struct error *error);

/* Changes the `link` through which calls wait. */
void sqlite_database_await_locks(sqlite3 *db, struct sink_link *link);

/* Fails if the file has been moved or deleted, so that the next open starts a new one. Call it
 * between transactions. */
bool sqlite_database_check_in_place(sqlite3 *db, struct error *error);
