#include "sink/sqlite/sqlite_call.h"

#include <errno.h>
#include <stddef.h>

bool sqlite_explain(sqlite3 *db, struct error *error)
{
    int status = sqlite3_errcode(db);
    error_set(error, "cannot use the database %s: %s", sqlite3_db_filename(db, "main"),
              sqlite3_errmsg(db));
    switch (status) {
    case SQLITE_BUSY:
        error->code = EBUSY;
        return error_add_fix(error, "end the transaction that another program has open on it");
    case SQLITE_FULL:
    case SQLITE_IOERR:
        return error_add_fix(error, "check that its disk works and has space");
    case SQLITE_NOTADB:
    case SQLITE_CORRUPT:
        return error_add_fix(error, "move it aside, or choose another path");
    case SQLITE_READONLY:
    case SQLITE_CANTOPEN:
        return error_add_fix(error, "let the user that runs logpond write it, its -wal and -shm "
                                    "files, and its folder");
    default:
        return false;
    }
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
