/* To delete is to write to the log, and the log can start again only once the main file has taken
 * in its pages. So on a full disk neither may need to grow: the log's first blocks are allocated
 * ahead and kept, and the main file grows before a commit and not at the checkpoint after it. */
#include "sink/sqlite/sqlite_space.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "sink/sqlite/sqlite_database.h"

#define LARGEST_LOG ((int64_t)(32 * MIB))
#define LARGEST_BLOCK ((int64_t)(256 * KIB))
#define LARGEST_VOLUME ((int64_t)(64 * MIB))
#define LONGEST_VOLUME (7 * DAY)
#define LOG_RESERVE ((int64_t)(2 * MIB))

/* With fewer pages, the empty tables would leave no room for records. */
#define FEWEST_PAGES 64

#define READER_PAUSE (2 * MILLISECOND)
#define READER_TIMEOUT (200 * MILLISECOND)

static struct sqlite_budget share_out(struct retention retention, int64_t page_size)
{
    int64_t size = retention.keep_size ? (int64_t)MIN(retention.keep_size, INT64_MAX) : INT64_MAX;
    size = MAX(size, FEWEST_PAGES * page_size);
    struct sqlite_budget budget = {
        .age = retention.keep,
        .log = MIN(size / 4, LARGEST_LOG),
        .block = MIN(size / 64, LARGEST_BLOCK),
        .volume = MIN(size / 8, LARGEST_VOLUME),
        .volume_age = retention.keep ? MIN(retention.keep / 8, LONGEST_VOLUME) : LONGEST_VOLUME,
    };
    budget.transaction = budget.log / 4;
    if (retention.keep_size) {
        budget.file = size - budget.log;
        budget.used = budget.file - 2 * budget.transaction;
    }
    return budget;
}

/* Takes the place of SQLite's own checkpoints. */
static int note_log_size(void *untyped, sqlite3 *db, const char *name, int pages)
{
    (void)db;
    (void)name;
    struct sqlite_space *space = untyped;
    space->log_size = pages * space->page_size;
    return SQLITE_OK;
}

/* SQLite holds no lock on the log, so closing a descriptor of it does no harm. If the space
 * cannot be allocated, the sink goes on without a reserve. */
static void reserve_log(const struct sqlite_space *space)
{
    const char *path = sqlite3_filename_wal(sqlite3_db_filename(space->db, "main"));
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
    if (fd >= 0) {
        fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, MIN(space->budget.log, LOG_RESERVE));
        close(fd);
    }
}

bool sqlite_space_init(struct sqlite_space *space, sqlite3 *db, const struct sink_setup *setup,
                       struct retention retention, struct error *error)
{
    struct sqlite_answer page;
    if (!sqlite_ask(db, "PRAGMA page_size", NULL, &page, error))
        return false;
    *space = (struct sqlite_space){.db = db,
                                   .budget = share_out(retention, page.column[0]),
                                   .page_size = page.column[0],
                                   .disk_may_be_full = setup->failures > 0,
                                   .link = setup->link};
    sqlite3_wal_hook(db, note_log_size, space);
    int chunk = (int)space->page_size; /* SQLite ignores size hints without a chunk size */
    sqlite3_file_control(db, "main", SQLITE_FCNTL_CHUNK_SIZE, &chunk);
    if (retention.keep || retention.keep_size)
        reserve_log(space);

    char *sql = memory_printf("PRAGMA journal_size_limit = %" PRId64, space->budget.log);
    bool done = sqlite_run(db, sql, error);
    free(sql);
    return done;
}

/* Readers that follow one another closely would keep the log from ever starting again, so this
 * waits for those that began before the last commit. SQLite's own way of waiting would wait for
 * their successors too. A reader that outlasts the wait is waited for again only when the log
 * has doubled. */
bool sqlite_space_checkpoint(struct sqlite_space *space, struct error *error)
{
    int64_t deadline = space->log_size >= space->wait_at ? clock_steady() + READER_TIMEOUT : 0;
    sqlite_database_await_locks(space->db, NULL);
    int status;
    do
        status =
            sqlite3_wal_checkpoint_v2(space->db, "main", SQLITE_CHECKPOINT_RESTART, NULL, NULL);
    while (status == SQLITE_BUSY && clock_steady() < deadline &&
           (sink_wait(space->link, -1, 0, READER_PAUSE) || errno == ETIMEDOUT));
    sqlite_database_await_locks(space->db, space->link);

    if (status == SQLITE_OK) {
        space->log_size = space->wait_at = 0;
        space->must_shrink = false;
    } else if (deadline) {
        space->wait_at = 2 * space->log_size;
    }
    return status == SQLITE_OK || status == SQLITE_BUSY || sqlite_explain(space->db, error);
}

bool sqlite_space_begin(struct sqlite_space *space, struct error *error)
{
    bool is_due = space->disk_may_be_full || space->log_size >= space->budget.transaction;
    return (!is_due || sqlite_space_checkpoint(space, error)) &&
           sqlite_run(space->db, "BEGIN IMMEDIATE", error);
}

bool sqlite_space_commit(struct sqlite_space *space, struct error *error)
{
    /* At the savepoint FTS5 writes what it has gathered, so that its pages are counted. */
    struct sqlite_answer pages;
    if (!sqlite_run(space->db, "SAVEPOINT counted", error) ||
        !sqlite_ask(space->db, "PRAGMA page_count", NULL, &pages, error))
        return false;
    sqlite3_int64 size = pages.column[0] * space->page_size;
    if (sqlite3_file_control(space->db, "main", SQLITE_FCNTL_SIZE_HINT, &size) == SQLITE_OK)
        return sqlite_run(space->db, "COMMIT", error);
    error_set(error, "cannot extend the database %s; check that its disk works and has space",
              sqlite3_db_filename(space->db, "main"));
    error->code = ENOSPC;
    return false;
}

bool sqlite_space_fail(struct sqlite_space *space, const struct error *error)
{
    /* A close would empty the log, and whatever filled the disk would take its blocks. */
    if (error->code == ENOSPC)
        sqlite3_db_config(space->db, SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, 1, NULL);
    return false;
}
