/* SQLite trusts what it reads. But after a kill the data may be in the page cache alone, and after
 * a failed sync no later one will save it unless it is written again. That goes for a commit in the
 * log, and for the pages that a checkpoint has copied from there to the main file.
 *
 * A checkpoint would not do instead. It skips the pages that it takes for copied, and a power cut
 * can bring back the log that it emptied, whose sound part would then undo the rest.
 *
 * The layout and the locks are those of sqlite.org/walformat.html. */
#include "sink/sqlite/sqlite_wal.h"

#include <endian.h>
#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"

enum { LOG_HEADER_SIZE = 32, FRAME_HEADER_SIZE = 24, CHECKPOINT_LOCK = 1 };

/* SQLite's own handles, since to close another descriptor of the main file would drop its locks. */
struct handles {
    sqlite3_file *main;
    sqlite3_file *log;
};

/* The next four functions return SQLite's status codes. */

/* Passes over a piece that the file does not hold in full. */
static int write_again(sqlite3_file *file, char *piece, int length, int64_t offset)
{
    int status = file->pMethods->xRead(file, piece, length, offset);
    if (status == SQLITE_OK)
        return file->pMethods->xWrite(file, piece, length, offset);
    return status == SQLITE_IOERR_SHORT_READ ? SQLITE_OK : status;
}

static int write_frame_again(struct handles files, char *frame, int page_size, int64_t offset)
{
    int status = write_again(files.log, frame, FRAME_HEADER_SIZE + page_size, offset);
    uint32_t page = 0;
    memcpy(&page, frame, sizeof page);
    if (status != SQLITE_OK || page == 0)
        return status;
    return write_again(files.main, frame, page_size, (int64_t)(be32toh(page) - 1) * page_size);
}

static int write_all_again(struct handles files, int page_size)
{
    sqlite3_int64 size = 0;
    int status = files.log->pMethods->xFileSize(files.log, &size);
    if (status != SQLITE_OK || size == 0)
        return status;
    int frame_size = FRAME_HEADER_SIZE + page_size;
    char *frame = memory_zeroed((size_t)frame_size);
    status = write_again(files.log, frame, LOG_HEADER_SIZE, 0);
    for (int64_t at = LOG_HEADER_SIZE; status == SQLITE_OK && at < size; at += frame_size)
        status = write_frame_again(files, frame, page_size, at);
    free(frame);
    if (status == SQLITE_OK)
        status = files.log->pMethods->xSync(files.log, SQLITE_SYNC_NORMAL);
    if (status == SQLITE_OK)
        status = files.main->pMethods->xSync(files.main, SQLITE_SYNC_NORMAL);
    return status;
}

/* A transaction keeps writers out, but not another connection's checkpoint. */
static int write_with_no_checkpoint(sqlite3 *db, int page_size)
{
    struct handles files = {0};
    sqlite3_file_control(db, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&files.main);
    sqlite3_file_control(db, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&files.log);
    const sqlite3_io_methods *methods = files.main->pMethods;
    int status =
        methods->xShmLock(files.main, CHECKPOINT_LOCK, 1, SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE);
    if (status != SQLITE_OK)
        return status;
    status = write_all_again(files, page_size);
    methods->xShmLock(files.main, CHECKPOINT_LOCK, 1, SQLITE_SHM_UNLOCK | SQLITE_SHM_EXCLUSIVE);
    return status;
}

bool sqlite_wal_secure(sqlite3 *db, struct error *error)
{
    const char *path = sqlite3_db_filename(db, "main");
    struct sqlite_answer page_size;
    if (!sqlite_run(db, "BEGIN IMMEDIATE", error) ||
        !sqlite_ask(db, "PRAGMA page_size", NULL, &page_size, error))
        return false;
    int status = write_with_no_checkpoint(db, (int)page_size.column[0]);
    if (status != SQLITE_OK)
        return sqlite_explain_status(db, status, error);
    /* The log's name may be new, and SQLite ignores a failure to sync it. */
    return (files_sync_parent(path) || files_explain(error, "sync the folder of", path)) &&
           sqlite_run(db, "ROLLBACK", error);
}

/* The file that this process last opened at a path. Sinks may share one. */
struct occupant {
    SLIST_ENTRY(occupant) link;
    char *path;
    ino_t inode;
};

static SLIST_HEAD(, occupant) occupants;

/* This guards the list above, and keeps one sink from setting a log aside while another empties
 * it. */
static pthread_mutex_t side_files = PTHREAD_MUTEX_INITIALIZER;

void sqlite_wal_empty(sqlite3 *db)
{
    pthread_mutex_lock(&side_files);
    int status = sqlite3_wal_checkpoint_v2(db, "main", SQLITE_CHECKPOINT_TRUNCATE, NULL, NULL);
    pthread_mutex_unlock(&side_files);
    if (status != SQLITE_OK) /* a second try would take a failed sync for a good one */
        sqlite3_db_config(db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
}

static bool remove_if_present(const char *path, struct error *error)
{
    return unlink(path) == 0 || errno == ENOENT || files_explain(error, "delete", path);
}

static bool keep_aside(const char *log, struct error *error)
{
    char *kept = memory_printf("%s.%" PRId64, log, clock_wall());
    bool moved = rename(log, kept) == 0 || files_explain(error, "rename", log);
    if (moved)
        diag(DIAG_WARNING,
             "a database that is gone left its newest rows in what is now %s; if you moved it to "
             "NAME, rename that file to NAME-wal before you open it",
             kept);
    free(kept);
    return moved;
}

static bool clear_away(const char *path, struct error *error)
{
    char *log = memory_printf("%s-wal", path);
    char *index = memory_printf("%s-shm", path);
    struct stat status;
    bool has_rows = stat(log, &status) == 0 && status.st_size > LOG_HEADER_SIZE;
    bool done = (has_rows ? keep_aside(log, error) : remove_if_present(log, error)) &&
                remove_if_present(index, error);
    free(index);
    free(log);
    return done;
}

static bool take_over(const char *path, const struct stat *file, struct error *error)
{
    struct occupant *last = SLIST_FIRST(&occupants);
    while (last && strcmp(last->path, path) != 0)
        last = SLIST_NEXT(last, link);
    bool is_stale = last ? last->inode != file->st_ino : file->st_size == 0;
    if (is_stale && !clear_away(path, error))
        return false;
    if (!last) {
        last = memory_zeroed(sizeof *last);
        last->path = memory_strdup(path);
        SLIST_INSERT_HEAD(&occupants, last, link);
    }
    last->inode = file->st_ino;
    return true;
}

bool sqlite_wal_clear_stale(const char *path, struct error *error)
{
    char *real = realpath(path, NULL); /* the side files are beside the target of a link */
    struct stat file;
    pthread_mutex_lock(&side_files);
    bool done = real && stat(real, &file) == 0 ? take_over(real, &file, error)
                                               : files_explain(error, "read", path);
    pthread_mutex_unlock(&side_files);
    free(real);
    return done;
}
