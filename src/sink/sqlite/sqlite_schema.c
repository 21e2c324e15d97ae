#include "sink/sqlite/sqlite_schema.h"

#include <stdio.h>

#include "base/memory.h"

enum { APPLICATION_ID = 0x706f6e64 }; /* "pond" */

/* Each leads to the next version. Add to the end, and never change one that has been released. */
static const char *const migrations[] = {
    "CREATE TABLE records (\n"
    "    id INTEGER PRIMARY KEY,\n"
    "    time TEXT NOT NULL,     -- UTC, like 2026-03-04T05:06:07.000000Z\n"
    "    received TEXT NOT NULL,\n"
    "    peer TEXT,\n"
    "    input TEXT,\n"
    "    host TEXT,\n"
    "    facility TEXT NOT NULL,\n"
    "    severity TEXT NOT NULL,\n"
    "    app TEXT,\n"
    "    pid TEXT,\n"
    "    msgid TEXT,\n"
    "    message TEXT,\n"
    "    fields TEXT             -- a JSON object\n"
    ");\n"
    "CREATE INDEX records_by_received ON records (received);\n"
    "CREATE TABLE cursors (\n"
    "    spool TEXT NOT NULL,\n"
    "    sink TEXT NOT NULL,\n"
    "    position INTEGER NOT NULL, -- the sink's records before this one are stored\n"
    "    PRIMARY KEY (spool, sink)\n"
    ") WITHOUT ROWID;",
};

enum { LATEST_VERSION = COUNT_OF(migrations) };

bool sqlite_schema_check(sqlite3 *db, int *version, struct error *error)
{
    sqlite3_stmt *query =
        sqlite_compile(db,
                       "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
                       "FROM pragma_application_id, pragma_user_version",
                       error);
    if (!query)
        return false;
    bool answered = sqlite3_step(query) == SQLITE_ROW || sqlite_explain(db, error);
    int application = sqlite3_column_int(query, 0);
    *version = sqlite3_column_int(query, 1);
    bool empty = application == 0 && *version == 0 && sqlite3_column_int(query, 2) == 0;
    sqlite3_finalize(query);
    if (!answered)
        return false;

    const char *path = sqlite3_db_filename(db, "main");
    if (!empty && (application != APPLICATION_ID || *version < 1))
        return error_set(error, "%s is another program's database; choose another path", path);
    if (*version > LATEST_VERSION)
        return error_set(error,
                         "%s has schema version %d, and this logpond knows up to %d; upgrade "
                         "logpond, or choose another path",
                         path, *version, LATEST_VERSION);
    return true;
}

bool sqlite_schema_migrate(sqlite3 *db, struct error *error)
{
    int version = 0;
    if (!sqlite_schema_check(db, &version, error))
        return false;
    if (version == LATEST_VERSION)
        return true;

    /* Another sink may have done it by the time the lock is ours, so look again. */
    if (!sqlite_run(db, "BEGIN IMMEDIATE", error) || !sqlite_schema_check(db, &version, error))
        return false;
    for (; version < LATEST_VERSION; version++) {
        if (!sqlite_run(db, migrations[version], error))
            return false;
    }
    char stamp[96];
    snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT",
             APPLICATION_ID, LATEST_VERSION);
    return sqlite_run(db, stamp, error);
}
