#include "sink/sqlite/sqlite_database.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_wal.h"

#define LOCK_PAUSE (10 * MILLISECOND)
#define LOCK_TIMEOUT (5 * SECOND)

static int await_lock(void *link, int attempts)
{
    return link && attempts < LOCK_TIMEOUT / LOCK_PAUSE &&
           (sink_wait(link, -1, 0, LOCK_PAUSE) || errno == ETIMEDOUT);
}

void sqlite_database_await_locks(sqlite3 *db, struct sink_link *link)
{
    sqlite3_busy_handler(db, await_lock, link);
}

/* Asks without opening: to close any descriptor of the file would drop SQLite's locks on it. */
static bool check_writable(const char *path, struct error *error)
{
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        errno = EISDIR;
    else if (exists && !S_ISREG(status.st_mode))
        return error_set(error, "%s is not a regular file; " SQLITE_START_ANEW, path);
    else if (!exists && (errno == ENOENT || errno == ELOOP))
        return error_set(error,
                         "%s is a link that leads to no file; put the file back, or remove the "
                         "link and the sink starts a new database with its backlog",
                         path);
    else if (faccessat(AT_FDCWD, path, R_OK | W_OK, AT_EACCESS) == 0)
        return true;
    return files_explain(error, "write", path);
}

/* Only a lack of access or a wrong path fails the probe. Other failures, such as a disk's, may
 * pass. */
static bool probe_access(const char *path, struct error *error)
{
    return files_probe_writable(path, false, error) ||
           (error->code != EACCES && error->code != EROFS && error->code != EISDIR &&
            error->code != ENOTDIR && error->code != ENAMETOOLONG);
}

static bool probe_version(const char *path, struct error *error)
{
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    sqlite3 *db = is_file ? sqlite_open_to_read(path, true, error) : NULL;
    int version = 0;
    bool is_later = db && !sqlite_schema_check(db, &version, error) && error->code == ENOTSUP;
    sqlite3_close(db);
    return !is_later;
}

bool sqlite_database_probe(const char *path, struct error *error)
{
    char *real = realpath(path, NULL); /* the side files are beside the target of a link */
    char *log = memory_printf("%s-wal", real ? real : path);
    bool is_usable = probe_access(path, error) && probe_access(log, error) &&
                     (!real || probe_version(real, error));
    free(log);
    free(real);
    return is_usable;
}

/* Sets the options that cannot be changed later. Large pages are faster, but each table takes at
 * least one. Only a file that was made with auto_vacuum can shrink. */
static bool lay_out(sqlite3 *db, uint64_t keep_size, struct error *error)
{
    bool is_small = keep_size && keep_size < 64 * MIB;
    return sqlite_run(db, is_small ? "PRAGMA page_size = 4096" : "PRAGMA page_size = 16384",
                      error) &&
           sqlite_run(db, "PRAGMA auto_vacuum = INCREMENTAL", error);
}

static bool configure(sqlite3 *db, struct error *error)
{
    /* A reader who cannot write the folder cannot make the -wal and -shm files, so they stay. */
    int persist = 1;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_PERSIST_WAL, &persist);
    /* No checkpoint until sqlite_database_secure. */
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    sqlite3_wal_autocheckpoint(db, 0);
    /* FULL syncs the log at each commit, which is what lets the spool forget the records. With a
     * size limit, a close empties the log. The last statement opens the log. */
    return sqlite_run(db,
                      "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; "
                      "PRAGMA secure_delete = FAST; PRAGMA journal_size_limit = 0; "
                      "PRAGMA user_version",
                      error);
}

/* SQLite gives its side files the database's mode, but its group only when run by root. */
static bool share_side_file(sqlite3 *db, const char *suffix, const struct file_access *access,
                            struct error *error)
{
    const char *path = sqlite3_db_filename(db, "main");
    struct stat status;
    if (stat(path, &status) != 0 || status.st_gid != access->group)
        return true;
    char *side = memory_printf("%s%s", path, suffix);
    bool shared = lstat(side, &status) != 0 || status.st_gid == access->group ||
                  lchown(side, (uid_t)-1, access->group) == 0 ||
                  file_access_explain(access, side, error);
    free(side);
    return shared;
}

sqlite3 *sqlite_database_open(const struct sqlite_settings *settings, struct sink_link *link,
                              struct error *error)
{
    const char *path = settings->path;
    const struct file_access *access = &settings->access;
    if (!file_access_make_file(access, path, error) || !check_writable(path, error) ||
        !sqlite_wal_clear_stale(path, error))
        return NULL;
    sqlite3 *db = sqlite_open_to_write(path, error);
    if (!db)
        return NULL;
    sqlite_database_await_locks(db, link);
    int version = 0;
    if (sqlite_schema_check(db, &version, error) &&
        (version > 0 || lay_out(db, settings->retention.keep_size, error)) &&
        configure(db, error) && share_side_file(db, "-wal", access, error) &&
        share_side_file(db, "-shm", access, error) && sqlite_schema_migrate(db, error))
        return db;
    sqlite3_close(db);
    return NULL;
}

bool sqlite_database_secure(sqlite3 *db, struct error *error)
{
    if (!sqlite_wal_secure(db, error))
        return false;
    sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 0, NULL);
    return true;
}

bool sqlite_database_check_in_place(sqlite3 *db, struct error *error)
{
    int moved = 0;
    sqlite3_file_control(db, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    if (!moved)
        return true;
    /* The newest rows are only in the log, which kept the old name. Should this fail, the next open
     * keeps the log aside. */
    sqlite_wal_empty(db);
    return error_set(error, "the database %s was moved or deleted; a new one will take its place",
                     sqlite3_db_filename(db, "main"));
}

void sqlite_database_close(sqlite3 *db)
{
    int keeps_log = 1;
    if (db)
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, -1, &keeps_log);
    if (!keeps_log) {
        sqlite3_exec(db, "ROLLBACK", NULL, NULL, NULL);
        sqlite_database_await_locks(db, NULL);
        sqlite_wal_empty(db);
    }
    sqlite3_close(db);
}
