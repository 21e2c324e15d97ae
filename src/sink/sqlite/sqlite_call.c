#include "sink/sqlite/sqlite_call.h"

#include <assert.h>
#include <errno.h>
#include <pthread.h>

#include "base/buffer.h"
#include "base/memory.h"

static bool explain(sqlite3 *db, int status, const char *cause, struct error *error)
{
    error_set(error, "cannot use the database %s: %s", sqlite3_db_filename(db, "main"), cause);
    switch (status & 0xff) { /* without the detail of an extended code */
    case SQLITE_BUSY:
        error->code = EBUSY;
        return error_add_fix(error, "end the transaction that another program has open on it");
    case SQLITE_FULL:
    case SQLITE_IOERR:
        error->code = ENOSPC;
        return error_add_fix(error, "check that its disk works and has space");
    case SQLITE_NOTADB:
    case SQLITE_CORRUPT:
        return error_add_fix(error, SQLITE_START_ANEW);
    case SQLITE_ERROR:
    case SQLITE_CONSTRAINT:
        return error_add_fix(error, "undo any change to its tables, or " SQLITE_START_ANEW);
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        if (sqlite3_db_readonly(db, "main") == 1)
            return error_add_fix(error, "check that you may read it and its -wal and -shm files");
        return error_add_fix(error, "let the user that runs logpond write it, its -wal and -shm "
                                    "files, and its folder");
    default:
        return false;
    }
}

bool sqlite_explain(sqlite3 *db, struct error *error)
{
    return explain(db, sqlite3_errcode(db), sqlite3_errmsg(db), error);
}

bool sqlite_explain_status(sqlite3 *db, int status, struct error *error)
{
    return explain(db, status, sqlite3_errstr(status), error);
}

/* SQLite's memory statistics cost a lock, shared by all threads, for each allocation. */
static void turn_off_memory_statistics(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

static sqlite3 *connect_to(const char *name, int flags, const char *path, struct error *error)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, turn_off_memory_statistics);
    sqlite3 *db = NULL;
    int status = sqlite3_open_v2(name, &db, flags | SQLITE_OPEN_NOMUTEX, NULL);
    if (status == SQLITE_OK)
        return db;
    error_set(error, "cannot open the database %s: %s; check the path", path,
              sqlite3_errstr(status));
    sqlite3_close(db);
    return NULL;
}

sqlite3 *sqlite_open_to_write(const char *path, struct error *error)
{
    return connect_to(path, SQLITE_OPEN_READWRITE, path, error);
}

sqlite3 *sqlite_open_to_read(const char *path, bool is_immutable, struct error *error)
{
    struct buffer uri = {0};
    buffer_append(&uri, SLICE("file://"));
    for (const char *at = path; *at; at++)
        buffer_printf(&uri, strchr("%?#", *at) ? "%%%02x" : "%c", *at);
    if (is_immutable)
        buffer_append(&uri, SLICE("?immutable=1"));
    sqlite3 *db =
        connect_to(buffer_text(&uri), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, path, error);
    buffer_free(&uri);
    return db;
}

bool sqlite_run(sqlite3 *db, const char *sql, struct error *error)
{
    return sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK || sqlite_explain(db, error);
}

sqlite3_stmt *sqlite_compile(sqlite3 *db, const char *sql, struct error *error)
{
    sqlite3_stmt *statement = NULL;
    if (sqlite3_prepare_v2(db, sql, -1, &statement, NULL) != SQLITE_OK)
        sqlite_explain(db, error);
    return statement;
}

bool sqlite_execute(sqlite3_stmt *statement, struct error *error)
{
    bool done = sqlite3_step(statement) == SQLITE_DONE ||
                sqlite_explain(sqlite3_db_handle(statement), error);
    sqlite3_reset(statement);
    return done;
}

bool sqlite_ask(sqlite3 *db, const char *sql, const int64_t *values, struct sqlite_answer *answer,
                struct error *error)
{
    sqlite3_stmt *statement = sqlite_compile(db, sql, error);
    if (!statement)
        return false;
    for (int i = 0; values && i < sqlite3_bind_parameter_count(statement); i++)
        sqlite3_bind_int64(statement, i + 1, values[i]);
    int status = sqlite3_step(statement);
    bool done = status == SQLITE_ROW || status == SQLITE_DONE || sqlite_explain(db, error);
    if (answer) {
        *answer = (struct sqlite_answer){.found = status == SQLITE_ROW};
        assert(sqlite3_data_count(statement) <= (int)COUNT_OF(answer->column));
        for (int i = 0; i < sqlite3_data_count(statement); i++)
            answer->column[i] = sqlite3_column_int64(statement, i);
    }
    sqlite3_finalize(statement);
    return done;
}
