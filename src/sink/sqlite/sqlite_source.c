/* The blocks narrow the ranges of time to runs of ids. Ids follow the order of arrival, so every
 * stamp is 0. */
#include "sink/sqlite/sqlite_source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "sink/sqlite/sqlite_scan.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_sink.h"
#include "sink/sqlite/sqlite_times.h"

#define LOCK_TIMEOUT (5 * SECOND)

enum { PART_SIZE = 65536 };

static const char *sqlite_locate(const void *settings)
{
    return ((const struct sqlite_settings *)settings)->path;
}

/* Another program that closes the database last removes its log, and a reader who cannot write the
 * folder cannot make a new one. With no log there is no writer either, so the file is all there is.
 */
static bool lacks_log_for_good(const char *path)
{
    char *log = memory_printf("%s-wal", path);
    char *folder = files_parent(path);
    /* A user who may only read must not make a log either: it would be the owner, and lock the
     * server out. */
    bool lacks = access(log, F_OK) != 0 && errno == ENOENT &&
                 (faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) != 0 ||
                  faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0);
    free(folder);
    free(log);
    return lacks;
}

static bool connect_to(struct sqlite_reader *reader, const char *path, struct error *error)
{
    char *real = realpath(path, NULL);
    if (!real || faccessat(AT_FDCWD, real, R_OK, AT_EACCESS) != 0) {
        error_from_errno(error, "cannot read the database %s", path);
        free(real);
        return error_add_fix(error,
                             error->code == ENOENT
                                 ? "the server makes it when it starts"
                                 : "join the sink's group, or run this as the server's user");
    }
    reader->db = sqlite_open_to_read(real, lacks_log_for_good(real), error);
    free(real);
    if (!reader->db)
        return false;
    sqlite3_busy_timeout(reader->db, LOCK_TIMEOUT / MILLISECOND);
    return true;
}

static bool check_schema(struct sqlite_reader *reader, struct error *error)
{
    sqlite3 *db = reader->db;
    int version = 0;
    if (!sqlite_schema_check(db, &version, error))
        return false;
    reader->blocks = version >= SQLITE_FIRST_WITH_BLOCK_TIMES
                         ? "blocks LEFT JOIN block_times USING (first, last)"
                         : "(SELECT *, NULL AS ranges FROM blocks)";
    if (version > 0)
        return true;
    error_set(error, "the database %s is not set up; the server does that when it starts",
              sqlite3_db_filename(db, "main"));
    error->code = ENOENT;
    return false;
}

static void sqlite_close_reader(void *source)
{
    struct sqlite_reader *reader = source;
    sqlite3_close(reader->db);
    sqlite_row_free(&reader->row);
    free(reader);
}

static void *sqlite_open_reader(const char *path, struct error *error)
{
    struct sqlite_reader *reader = memory_zeroed(sizeof *reader);
    if (connect_to(reader, path, error) && check_schema(reader, error))
        return reader;
    sqlite_close_reader(reader);
    return NULL;
}

static void add_parts(struct scan *scan, int64_t first, int64_t last)
{
    for (; first <= last; first += PART_SIZE) {
        int64_t end = MIN(first + PART_SIZE - 1, last);
        scan_add_part(scan, (struct part){{0, first}, {0, end}, (uint64_t)(end - first + 1), NULL});
    }
}

static bool plan_by_blocks(const struct sqlite_reader *reader, const struct query *query,
                           struct scan *scan, struct error *error)
{
    char *sql = memory_printf("SELECT first, last, ranges FROM %s WHERE latest >= ? AND "
                              "+earliest < ? ORDER BY first",
                              reader->blocks);
    sqlite3_stmt *blocks = sqlite_compile(reader->db, sql, error);
    free(sql);
    if (!blocks)
        return false;
    sqlite3_bind_int64(blocks, 1, query->received.since);
    sqlite3_bind_int64(blocks, 2, query->received.until);
    int64_t first = 0;
    int64_t last = -1;
    int status;
    while ((status = sqlite3_step(blocks)) == SQLITE_ROW) {
        if (!sqlite_times_may_hold(sqlite_column(blocks, 2), query->time))
            continue;
        if (sqlite3_column_int64(blocks, 0) != last + 1) {
            add_parts(scan, first, last);
            first = sqlite3_column_int64(blocks, 0);
        }
        last = sqlite3_column_int64(blocks, 1);
    }
    add_parts(scan, first, last);
    bool done = status == SQLITE_DONE || sqlite_explain(reader->db, error);
    sqlite3_finalize(blocks);
    return done;
}

static bool is_unbounded(struct time_range range)
{
    return range.since == INT64_MIN && range.until == INT64_MAX;
}

static bool sqlite_plan(void *source, const struct query *query, struct scan *scan,
                        struct error *error)
{
    const struct sqlite_reader *reader = source;
    if (!is_unbounded(query->time) || !is_unbounded(query->received))
        return plan_by_blocks(reader, query, scan, error);
    struct sqlite_answer ids;
    if (!sqlite_ask(reader->db,
                    "SELECT first, (SELECT last FROM blocks ORDER BY first DESC) "
                    "FROM blocks ORDER BY first",
                    NULL, &ids, error))
        return false;
    if (ids.found)
        add_parts(scan, ids.column[0], ids.column[1]);
    return true;
}

static bool sqlite_find(void *source, int64_t id, struct place *place, struct error *error)
{
    const struct sqlite_reader *reader = source;
    struct sqlite_answer found;
    if (!sqlite_ask(reader->db, "SELECT count(*) FROM entries WHERE id = ?1", &id, &found, error))
        return false;
    if (found.column[0])
        *place = (struct place){0, id};
    return true;
}

const struct source_type sqlite_source = {
    .locate = sqlite_locate,
    .open = sqlite_open_reader,
    .plan = sqlite_plan,
    .read = sqlite_scan_part,
    .find = sqlite_find,
    .close = sqlite_close_reader,
};
