/* Stores records as rows of an SQLite database.
 *
 * The cursor is stored in the transaction that stores the rows, and confirmed only after that. A
 * crash before the commit leaves neither; after it, the next open finds the cursor. Either way each
 * record is stored once. */
#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/memory.h"
#include "record/format_json.h"
#include "record/priority.h"
#include "record/time_text.h"
#include "sink/sink.h"
#include "sink/sqlite/sqlite_database.h"

struct sqlite_settings {
    char *path;
    struct file_access access;
};

static const struct setting sqlite_settings[] = {
    {.key = "path",
     .type = &setting_path,
     .offset = offsetof(struct sqlite_settings, path),
     .example = "/var/lib/logpond/records.db",
     .doc = "The database. It is made, with its folders, if it is missing."},
    FILE_ACCESS_SETTINGS(offsetof(struct sqlite_settings, access)),
    {0},
};

enum column {
    COLUMN_TIME,
    COLUMN_RECEIVED,
    COLUMN_PEER,
    COLUMN_INPUT,
    COLUMN_HOST,
    COLUMN_FACILITY,
    COLUMN_SEVERITY,
    COLUMN_APP,
    COLUMN_PID,
    COLUMN_MSGID,
    COLUMN_MESSAGE,
    COLUMN_FIELDS,
    COLUMN_COUNT
};

static const char insert_sql[] =
    "INSERT INTO records (time, received, peer, input, host, facility, severity, app, pid, msgid, "
    "message, fields) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)";
static const char load_cursor_sql[] = "SELECT position FROM cursors WHERE spool = ?1 AND sink = ?2";
static const char save_cursor_sql[] =
    "REPLACE INTO cursors (spool, sink, position) VALUES (?1, ?2, ?3)";

struct sqlite_sink {
    struct sink_link *link;
    sqlite3 *db;
    sqlite3_stmt *insert;
    sqlite3_stmt *save_cursor;
    bool in_transaction;
    struct time_text time;
    struct time_text received;
    struct buffer row[COLUMN_COUNT];
};

static bool sqlite_prepare(const void *untyped, struct error *error)
{
    const struct sqlite_settings *settings = untyped;
    sqlite3 *db = sqlite_database_open(settings->path, &settings->access, NULL, error);
    bool opened = db != NULL;
    sqlite3_close(db);
    /* Another program's lock will pass, and is no reason to keep the server from starting. */
    return opened || error->code == EBUSY;
}

static sqlite3_stmt *compile_for_cursor(sqlite3 *db, const char *sql,
                                        const struct sink_setup *setup, struct error *error)
{
    sqlite3_stmt *statement = sqlite_compile(db, sql, error);
    if (statement) {
        sqlite3_bind_text(statement, 1, setup->spool_id, -1, SQLITE_STATIC);
        sqlite3_bind_text(statement, 2, setup->name, -1, SQLITE_STATIC);
    }
    return statement;
}

static bool confirm_stored_cursor(sqlite3 *db, const struct sink_setup *setup, struct error *error)
{
    sqlite3_stmt *query = compile_for_cursor(db, load_cursor_sql, setup, error);
    if (!query)
        return false;
    int status = sqlite3_step(query);
    bool answered = status == SQLITE_ROW || status == SQLITE_DONE || sqlite_explain(db, error);
    uint64_t position = status == SQLITE_ROW ? (uint64_t)sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    if (position > setup->start)
        sink_confirm(setup->link, position);
    return answered;
}

static void sqlite_close(void *self)
{
    struct sqlite_sink *sink = self;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        buffer_free(&sink->row[i]);
    sqlite3_finalize(sink->save_cursor);
    sqlite3_finalize(sink->insert);
    sqlite3_close(sink->db); /* rolls back what is not committed */
    free(sink);
}

static void *sqlite_open(const struct sink_setup *setup, struct error *error)
{
    const struct sqlite_settings *settings = setup->settings;
    struct sqlite_sink *sink = memory_zeroed(sizeof *sink);
    sink->link = setup->link;
    sink->db = sqlite_database_open(settings->path, &settings->access, setup->link, error);
    if (sink->db)
        sink->insert = sqlite_compile(sink->db, insert_sql, error);
    if (sink->insert)
        sink->save_cursor = compile_for_cursor(sink->db, save_cursor_sql, setup, error);
    if (sink->save_cursor && confirm_stored_cursor(sink->db, setup, error))
        return sink;
    sqlite_close(sink);
    return NULL;
}

static void fill_row(struct sqlite_sink *sink, const struct record *record)
{
    struct buffer *row = sink->row;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        row[i].length = 0;
    time_text_append(&sink->time, record->time, &row[COLUMN_TIME]);
    time_text_append(&sink->received, record->received, &row[COLUMN_RECEIVED]);
    escape_binary(&row[COLUMN_PEER], record->peer);
    escape_binary(&row[COLUMN_INPUT], record->input);
    escape_binary(&row[COLUMN_HOST], record->host);
    buffer_append(&row[COLUMN_FACILITY], priority_facility_name(record->facility));
    buffer_append(&row[COLUMN_SEVERITY], priority_severity_name(record->severity));
    escape_binary(&row[COLUMN_APP], record->app);
    escape_binary(&row[COLUMN_PID], record->pid);
    escape_binary(&row[COLUMN_MSGID], record->msgid);
    escape_binary(&row[COLUMN_MESSAGE], record->message);
    if (record->field_count)
        format_json_fields(record, &row[COLUMN_FIELDS]);
}

static bool sqlite_write(void *self, const struct record *record, struct error *error)
{
    struct sqlite_sink *sink = self;
    if (!sink->in_transaction) {
        if (!sqlite_database_check_in_place(sink->db, error) ||
            !sqlite_run(sink->db, "BEGIN IMMEDIATE", error))
            return false;
        sink->in_transaction = true;
    }
    fill_row(sink, record);
    for (int i = 0; i < COLUMN_COUNT; i++) {
        const struct buffer *value = &sink->row[i];
        const char *text_or_null = value->length ? value->data : NULL;
        if (sqlite3_bind_text64(sink->insert, i + 1, text_or_null, value->length, SQLITE_STATIC,
                                SQLITE_UTF8) != SQLITE_OK)
            return sqlite_explain(sink->db, error);
    }
    return sqlite_execute(sink->insert, error);
}

static bool sqlite_commit(void *self, uint64_t position, bool wait, struct error *error)
{
    (void)wait;
    struct sqlite_sink *sink = self;
    /* With no new rows the stored cursor may lag: there is nothing after it to store twice. */
    if (sink->in_transaction) {
        sqlite3_bind_int64(sink->save_cursor, 3, (sqlite3_int64)position);
        if (!sqlite_execute(sink->save_cursor, error) || !sqlite_run(sink->db, "COMMIT", error))
            return false;
        sink->in_transaction = false;
    }
    sink_confirm(sink->link, position);
    return true;
}

const struct sink_type sqlite_sink_type = {
    .name = "sqlite",
    .settings = sqlite_settings,
    .settings_size = sizeof(struct sqlite_settings),
    .prepare = sqlite_prepare,
    .open = sqlite_open,
    .write = sqlite_write,
    .commit = sqlite_commit,
    .commit_delay = 100 * MILLISECOND,
    .close = sqlite_close,
};
