/* The blocks narrow a range of time to a range of ids, and the volumes' indexes narrow that to
 * candidates. All stamps are 0, since the ids are in order of arrival. */
#include "sink/sqlite/sqlite_source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "sink/sqlite/sqlite_row.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_sink.h"
#include "sink/sqlite/sqlite_terms.h"

#define LONGEST_READ (10 * MILLISECOND)
#define LOCK_TIMEOUT (5 * SECOND)

enum { PART_SIZE = 65536 };

struct reader {
    sqlite3 *db;
    struct sqlite_row row;
};

struct cursor {
    struct reader *reader;
    const struct query *query;
    struct scan *scan;
    struct buffer terms;
    int64_t low; /* the ids still to be read */
    int64_t high;
    bool oldest_first;
    bool stopped;
};

/* The ids to read next: all in one volume, or all in none. */
struct span {
    int64_t low;
    int64_t high;
    int64_t volume; /* 0 for none */
};

/* The ids of a span's records that have unread fields, in the order of the scan. */
struct unread_ids {
    sqlite3_stmt *ids;
    int status; /* of its last step */
};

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

static bool connect_to(struct reader *reader, const char *path, struct error *error)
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

static bool check_schema(sqlite3 *db, struct error *error)
{
    int version = 0;
    if (!sqlite_schema_check(db, &version, error))
        return false;
    if (version > 0)
        return true;
    error_set(error, "the database %s is not set up; the server does that when it starts",
              sqlite3_db_filename(db, "main"));
    error->code = ENOENT;
    return false;
}

static void sqlite_close_reader(void *source)
{
    struct reader *reader = source;
    sqlite3_close(reader->db);
    sqlite_row_free(&reader->row);
    free(reader);
}

static void *sqlite_open_reader(const char *path, struct error *error)
{
    struct reader *reader = memory_zeroed(sizeof *reader);
    if (connect_to(reader, path, error) && check_schema(reader->db, error))
        return reader;
    sqlite_close_reader(reader);
    return NULL;
}

static bool begin(const struct reader *reader, const struct scan *scan, struct error *error)
{
    return scan_may_continue(scan, error) && sqlite_run(reader->db, "BEGIN", error);
}

static void end(const struct reader *reader)
{
    sqlite3_exec(reader->db, "ROLLBACK", NULL, NULL, NULL);
}

/* This is read for every row, so it uses the cheapest clock. */
static int64_t rough_time(void)
{
    return clock_read(CLOCK_MONOTONIC_COARSE);
}

/* Tells the search that every id before those still to be read is dealt with. */
static void report_place(const struct cursor *cursor)
{
    scan_advance(cursor->scan,
                 (struct place){0, cursor->oldest_first ? cursor->low - 1 : cursor->high + 1});
}

static bool sqlite_plan(void *source, const struct query *query, struct scan *scan,
                        struct error *error)
{
    const struct reader *reader = source;
    int64_t times[] = {query->received.since, query->received.until};
    struct sqlite_answer range;
    if (!sqlite_ask(reader->db,
                    "SELECT (SELECT first FROM blocks WHERE latest >= ?1 AND +earliest < ?2 "
                    "ORDER BY first LIMIT 1), (SELECT last FROM blocks WHERE latest >= ?1 AND "
                    "+earliest < ?2 ORDER BY first DESC LIMIT 1)",
                    times, &range, error))
        return false;
    for (int64_t first = range.column[0]; first && first <= range.column[1]; first += PART_SIZE) {
        int64_t last = MIN(first + PART_SIZE - 1, range.column[1]);
        scan_add_part(scan,
                      (struct part){{0, first}, {0, last}, (uint64_t)(last - first + 1), NULL});
    }
    return true;
}

static bool plan_span(const struct cursor *cursor, struct span *span, struct error *error)
{
    *span = (struct span){cursor->low, cursor->high, 0};
    if (!cursor->terms.length && !cursor->query->filter)
        return true;
    int64_t start = cursor->oldest_first ? cursor->low : cursor->high;
    struct sqlite_answer near;
    if (!sqlite_ask(cursor->reader->db,
                    "SELECT (SELECT max(first) FROM volumes WHERE first <= ?1), "
                    "(SELECT last FROM volumes WHERE first <= ?1 ORDER BY first DESC LIMIT 1), "
                    "coalesce((SELECT min(first) - 1 FROM volumes WHERE first > ?1), ?2)",
                    (int64_t[]){start, cursor->high}, &near, error))
        return false;
    int64_t first = near.column[0];
    int64_t last = near.column[1];
    if (start <= last)
        *span = (struct span){MAX(cursor->low, first), MIN(cursor->high, last), first};
    else
        *span = (struct span){MAX(cursor->low, last + 1), MIN(cursor->high, near.column[2]), 0};
    return true;
}

/* Selects from the span's rows that have these terms, or with none from all its rows. */
static sqlite3_stmt *select_rows(const struct cursor *cursor, struct span span, const char *columns,
                                 struct slice terms, struct error *error)
{
    const char *order = cursor->oldest_first ? "ASC" : "DESC";
    char *sql =
        terms.length
            ? memory_printf("SELECT %s FROM %s(?3) AS hits CROSS JOIN entries ON id = hits.rowid "
                            "WHERE hits.rowid BETWEEN ?1 AND ?2 ORDER BY hits.rowid %s",
                            columns, sqlite_schema_index_name(span.volume).text, order)
            : memory_printf("SELECT %s FROM entries WHERE id BETWEEN ?1 AND ?2 ORDER BY id %s",
                            columns, order);
    sqlite3_stmt *rows = sqlite_compile(cursor->reader->db, sql, error);
    free(sql);
    if (!rows)
        return NULL;
    sqlite3_bind_int64(rows, 1, span.low);
    sqlite3_bind_int64(rows, 2, span.high);
    if (terms.length)
        sqlite_bind_text(rows, 3, terms);
    return rows;
}

/* Only a filter asks whether a record has unread fields, and only the index knows for sure. */
static bool select_unread(const struct cursor *cursor, struct span span, struct unread_ids *unread,
                          struct error *error)
{
    if (!span.volume || !cursor->query->filter)
        return true;
    unread->ids = select_rows(cursor, span, "id", SLICE("\"" SQLITE_TERM_UNREAD "\""), error);
    if (unread->ids)
        unread->status = sqlite3_step(unread->ids);
    return unread->ids != NULL;
}

static bool mark_if_unread(struct unread_ids *unread, bool oldest_first, struct record *record,
                           struct error *error)
{
    int64_t id = (int64_t)record->position;
    for (; unread->status == SQLITE_ROW; unread->status = sqlite3_step(unread->ids)) {
        int64_t next = sqlite3_column_int64(unread->ids, 0);
        if (oldest_first ? next > id : next < id)
            break;
        record->has_unread_fields |= next == id;
    }
    return unread->status == SQLITE_ROW || unread->status == SQLITE_DONE ||
           sqlite_explain(sqlite3_db_handle(unread->ids), error);
}

static void move_past(struct cursor *cursor, int64_t id)
{
    if (cursor->oldest_first)
        cursor->low = id + 1;
    else
        cursor->high = id - 1;
}

static bool offer_rows(struct cursor *cursor, struct span span, sqlite3_stmt *rows,
                       struct unread_ids *unread, struct error *error)
{
    struct reader *reader = cursor->reader;
    const struct query *query = cursor->query;
    bool needs_json = query->filter || (query->fields & QUERY_FIELD(PROPERTY_FIELD));
    int status = sqlite3_step(rows);
    /* The time counts from the first row, since each transaction has to find its place again. */
    int64_t pause = rough_time() + LONGEST_READ;
    for (; status == SQLITE_ROW; status = sqlite3_step(rows)) {
        struct record record;
        if (!(needs_json ? sqlite_row_read : sqlite_row_read_stored)(&reader->row, rows, &record,
                                                                     error) ||
            !mark_if_unread(unread, cursor->oldest_first, &record, error))
            return false;
        move_past(cursor, (int64_t)record.position);
        cursor->stopped = !scan_offer(cursor->scan, &record, 0);
        if (cursor->stopped || rough_time() > pause)
            return true;
    }
    if (status != SQLITE_DONE)
        return sqlite_explain(reader->db, error);
    move_past(cursor, cursor->oldest_first ? span.high : span.low);
    report_place(cursor);
    return true;
}

static bool scan_one_transaction(struct cursor *cursor, struct error *error)
{
    if (!begin(cursor->reader, cursor->scan, error))
        return false;
    struct span span;
    struct unread_ids unread = {.status = SQLITE_DONE};
    sqlite3_stmt *rows = NULL;
    if (plan_span(cursor, &span, error) && select_unread(cursor, span, &unread, error))
        rows = select_rows(cursor, span, "entries.*",
                           span.volume ? buffer_slice(&cursor->terms) : (struct slice){0}, error);
    bool done = rows && offer_rows(cursor, span, rows, &unread, error);
    sqlite3_finalize(rows);
    sqlite3_finalize(unread.ids);
    end(cursor->reader);
    return done;
}

static bool sqlite_read(void *source, const struct part *part, const struct query *query,
                        struct scan *scan, struct error *error)
{
    struct cursor cursor = {
        .reader = source,
        .query = query,
        .scan = scan,
        .low = place_is_before(query->after, part->first) ? part->first.id : query->after.id + 1,
        .high = place_is_before(part->last, query->before) ? part->last.id : query->before.id - 1,
        .oldest_first = query->order != QUERY_NEWEST_FIRST};
    sqlite_terms_query(query->filter, query->host, &cursor.terms);
    bool done = true;
    while (done && !cursor.stopped && cursor.low <= cursor.high)
        done = scan_one_transaction(&cursor, error);
    buffer_free(&cursor.terms);
    return done;
}

static bool sqlite_find(void *source, int64_t id, struct place *place, struct error *error)
{
    const struct reader *reader = source;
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
    .read = sqlite_read,
    .find = sqlite_find,
    .close = sqlite_close_reader,
};
