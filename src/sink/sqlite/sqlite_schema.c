#include "sink/sqlite/sqlite_schema.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"
#include "record/priority.h"

enum { APPLICATION_ID = 0x706f6e64 }; /* "pond" */

#define EXTENT_COLUMNS                                                                             \
    "(first INTEGER PRIMARY KEY, last INTEGER, earliest INTEGER, latest INTEGER, bytes INTEGER)"

/* Counts from the year 1, so that the division rounds down before 1970 too. */
#define AS_TIME(column)                                                                            \
    "strftime('%Y-%m-%dT%H:%M:%S', (" column " + 62135596800000000) / 1000000 - 62135596800,\n"    \
    "        'unixepoch') || printf('.%06dZ', (" column " + 62135596800000000) % 1000000)"

/* Each leads to the next version. Add to the end, and never change one that has been released.
 *
 * Nothing is NOT NULL in the tables that are written among the records: a statement that could fail
 * halfway takes a savepoint, at which FTS5 writes out what it was gathering. */
static const char *const migrations[] = {
    "CREATE TABLE entries (\n"
    "    id INTEGER PRIMARY KEY, -- in order of arrival, and never used again\n"
    "    time INTEGER,           -- microseconds since 1970\n"
    "    received INTEGER,\n"
    "    facility INTEGER,\n"
    "    severity INTEGER,\n"
    "    peer TEXT,\n"
    "    input TEXT,\n"
    "    host TEXT,\n"
    "    app TEXT,\n"
    "    pid TEXT,\n"
    "    msgid TEXT,\n"
    "    message TEXT,\n"
    "    fields TEXT,            -- a JSON object\n"
    "    exact BLOB              -- what the other columns do not tell of the record\n"
    ");\n"
    "CREATE TABLE facilities (number INTEGER PRIMARY KEY, name TEXT);\n"
    "CREATE TABLE severities (number INTEGER PRIMARY KEY, name TEXT);\n"
    "CREATE VIEW records AS SELECT id,\n"
    "    " AS_TIME("time") " AS time,\n"
                           "    " AS_TIME(
                               "received") " AS received,\n"
                                           "    peer, input, host,\n"
                                           "    (SELECT name FROM facilities WHERE number = "
                                           "facility) AS facility,\n"
                                           "    (SELECT name FROM severities WHERE number = "
                                           "severity) AS severity,\n"
                                           "    app, pid, msgid, message, fields\n"
                                           "FROM entries;\n"
                                           "CREATE TABLE next_entry (id INTEGER);\n"
                                           "INSERT INTO next_entry VALUES (1);\n"
                                           "CREATE TABLE blocks " EXTENT_COLUMNS ";\n"
                                           "CREATE INDEX blocks_by_age ON blocks (earliest);\n"
                                           "CREATE TABLE volumes " EXTENT_COLUMNS ";\n"
                                           "CREATE TABLE cursors (\n"
                                           "    spool TEXT NOT NULL,\n"
                                           "    sink TEXT NOT NULL,\n"
                                           "    position INTEGER NOT NULL, -- the sink's records "
                                           "before this one are stored\n"
                                           "    PRIMARY KEY (spool, sink)\n"
                                           ") WITHOUT ROWID;",
    "ALTER TABLE cursors ADD COLUMN serial INTEGER",
    "CREATE TABLE block_times (first INTEGER PRIMARY KEY, last INTEGER, ranges BLOB)",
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
        return error_set(
            error, "%s is another program's database; choose another path, or " SQLITE_START_ANEW,
            path);
    if (*version <= LATEST_VERSION)
        return true;
    error_set(error,
              "%s has schema version %d, and this logpond knows up to %d; upgrade logpond, or "
              "choose another path",
              path, *version, LATEST_VERSION);
    error->code = ENOTSUP;
    return false;
}

static bool list_names(sqlite3 *db, const char *sql, uint8_t count, struct slice name_of(uint8_t),
                       struct error *error)
{
    sqlite3_stmt *insert = sqlite_compile(db, sql, error);
    bool done = insert != NULL;
    for (uint8_t number = 0; done && number < count; number++) {
        sqlite3_bind_int(insert, 1, number);
        sqlite_bind_text(insert, 2, name_of(number));
        done = sqlite_execute(insert, error);
    }
    sqlite3_finalize(insert);
    return done;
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
    return list_names(db, "REPLACE INTO facilities VALUES (?, ?)", FACILITY_COUNT,
                      priority_facility_name, error) &&
           list_names(db, "REPLACE INTO severities VALUES (?, ?)", SEVERITY_COUNT,
                      priority_severity_name, error) &&
           sqlite_run(db, stamp, error);
}

struct sqlite_index_name sqlite_schema_index_name(int64_t volume)
{
    struct sqlite_index_name name;
    snprintf(name.text, sizeof name.text, "words_%" PRId64, volume);
    return name;
}

/* The terms come folded and parted by spaces, so the simplest tokenizer will do. Merging seldom
 * suits an index that never grows large. */
bool sqlite_schema_add_index(sqlite3 *db, int64_t volume, struct error *error)
{
    struct sqlite_index_name name = sqlite_schema_index_name(volume);
    char *sql = memory_printf(
        "CREATE VIRTUAL TABLE %s USING fts5(terms, content='', detail=none, columnsize=0, "
        "tokenize=\"ascii tokenchars '=_'\"); "
        "INSERT INTO %s (%s, rank) VALUES ('automerge', 16), ('crisismerge', 32)",
        name.text, name.text, name.text);
    bool done = sqlite_run(db, sql, error);
    free(sql);
    return done;
}

bool sqlite_schema_drop_volume(sqlite3 *db, int64_t volume, struct error *error)
{
    char *sql = memory_printf("DROP TABLE %s", sqlite_schema_index_name(volume).text);
    bool done = sqlite_run(db, sql, error) &&
                sqlite_ask(db, "DELETE FROM volumes WHERE first = ?", &volume, NULL, error);
    free(sql);
    return done;
}
