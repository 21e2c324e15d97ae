/* The blocks narrow a range of time to a range of ids, and the volumes' indexes narrow that to
 * candidates, each of which is then tested as a record. */
#include "sink/sqlite/sqlite_search.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "record/filter/filter_tree.h"
#include "sink/sqlite/sqlite_row.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_terms.h"

#define LONGEST_READ (10 * MILLISECOND)
#define LOCK_TIMEOUT (5 * SECOND)

struct sqlite_search {
    sqlite3 *db;
    struct sqlite_row row;
    struct filter_scratch *scratch;
    uint64_t undecided;
    int64_t deadline;
    const atomic_bool *cancel;
    struct sqlite_progress progress;
};

struct scan {
    struct sqlite_search *search;
    struct sqlite_query query;
    char *host;
    struct buffer terms;
    sqlite_visitor *visit;
    void *context;
    int64_t low; /* the ids still to be looked at */
    int64_t high;
    bool stopped;
};

/* Another program that closes the database last removes its log, and a reader who cannot write the
 * folder cannot make a new one. With no log there is no writer either, so the file is all there is.
 */
static bool lacks_log_for_good(const char *path)
{
    char *log = memory_printf("%s-wal", path);
    char *folder = files_parent(path);
    /* Nor may a mere reader make one: it would be the owner, and lock the server out. */
    bool lacks = access(log, F_OK) != 0 && errno == ENOENT &&
                 (faccessat(AT_FDCWD, folder, W_OK, AT_EACCESS) != 0 ||
                  faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0);
    free(folder);
    free(log);
    return lacks;
}

static bool connect_to(struct sqlite_search *search, const char *path, struct error *error)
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
    search->db = sqlite_open_to_read(real, lacks_log_for_good(real), error);
    free(real);
    if (!search->db)
        return false;
    sqlite3_busy_timeout(search->db, LOCK_TIMEOUT / MILLISECOND);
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

struct sqlite_search *sqlite_search_open(const char *path, struct error *error)
{
    struct sqlite_search *search = memory_zeroed(sizeof *search);
    search->scratch = filter_scratch_new();
    search->deadline = NEVER;
    if (connect_to(search, path, error) && check_schema(search->db, error))
        return search;
    sqlite_search_close(search);
    return NULL;
}

void sqlite_search_close(struct sqlite_search *search)
{
    if (!search)
        return;
    sqlite3_close(search->db);
    sqlite_row_free(&search->row);
    filter_scratch_free(search->scratch);
    free(search);
}

void sqlite_search_limit(struct sqlite_search *search, int64_t deadline, const atomic_bool *cancel)
{
    search->deadline = deadline;
    search->cancel = cancel;
}

struct sqlite_progress sqlite_search_progress(const struct sqlite_search *search)
{
    return search->progress;
}

uint64_t sqlite_search_undecided(const struct sqlite_search *search)
{
    return search->undecided;
}

static bool begin(const struct sqlite_search *search, struct error *error)
{
    if (search->cancel && *search->cancel) {
        error_set(error, "the search was cancelled");
        error->code = ECANCELED;
        return false;
    }
    if (clock_steady() > search->deadline) {
        error_set(error,
                  "the search took too long; narrow its time range, or add a word, a host or "
                  "an app");
        error->code = ETIMEDOUT;
        return false;
    }
    return sqlite_run(search->db, "BEGIN", error);
}

static void end(const struct sqlite_search *search)
{
    sqlite3_exec(search->db, "ROLLBACK", NULL, NULL, NULL);
}

/* Read for every row, so it is the clock that costs least. */
static int64_t rough_time(void)
{
    return clock_read(CLOCK_MONOTONIC_COARSE);
}

/* Takes in the comparisons of `received` that every match must pass. */
static void narrow_times(const struct filter_node *node, struct sqlite_query *query)
{
    if (node->kind == FILTER_AND) {
        for (const struct filter_node *operand = node->operands; operand; operand = operand->next)
            narrow_times(operand, query);
    } else if (node->kind == FILTER_TIME && node->property.kind == PROPERTY_RECEIVED) {
        if (!(node->relation & FILTER_LESS))
            query->since = MAX(query->since, node->time);
        if (!(node->relation & FILTER_GREATER))
            query->until = MIN(query->until, node->time + 1);
    }
}

static bool find_ids(struct scan *scan, struct error *error)
{
    const struct sqlite_query *query = &scan->query;
    int64_t times[] = {query->since, query->until};
    struct sqlite_answer range;
    if (!sqlite_ask(scan->search->db,
                    "SELECT (SELECT first FROM blocks WHERE latest >= ?1 AND +earliest < ?2 "
                    "ORDER BY first LIMIT 1), (SELECT last FROM blocks WHERE latest >= ?1 AND "
                    "+earliest < ?2 ORDER BY first DESC LIMIT 1)",
                    times, &range, error))
        return false;
    scan->stopped = query->after_id >= range.column[1] || query->before_id <= range.column[0];
    if (!scan->stopped) {
        scan->low = MAX(range.column[0], query->after_id + 1);
        scan->high = MIN(range.column[1], query->before_id - 1);
    }
    return true;
}

/* The ids to look at next: all in one volume, or all in none. */
struct leg {
    int64_t low;
    int64_t high;
    int64_t volume; /* 0 for none */
};

static bool plan_leg(const struct scan *scan, struct leg *leg, struct error *error)
{
    *leg = (struct leg){scan->low, scan->high, 0};
    if (!scan->terms.length)
        return true;
    int64_t start = scan->query.oldest_first ? scan->low : scan->high;
    struct sqlite_answer near;
    if (!sqlite_ask(scan->search->db,
                    "SELECT (SELECT max(first) FROM volumes WHERE first <= ?1), "
                    "(SELECT last FROM volumes WHERE first <= ?1 ORDER BY first DESC LIMIT 1), "
                    "coalesce((SELECT min(first) - 1 FROM volumes WHERE first > ?1), ?2)",
                    (int64_t[]){start, scan->high}, &near, error))
        return false;
    int64_t first = near.column[0];
    int64_t last = near.column[1];
    if (start <= last)
        *leg = (struct leg){MAX(scan->low, first), MIN(scan->high, last), first};
    else
        *leg = (struct leg){MAX(scan->low, last + 1), MIN(scan->high, near.column[2]), 0};
    return true;
}

static sqlite3_stmt *compile_leg(const struct scan *scan, struct leg leg, struct error *error)
{
    const char *order = scan->query.oldest_first ? "ASC" : "DESC";
    char *sql =
        leg.volume
            ? memory_printf("SELECT entries.* FROM %s(?3) AS hits CROSS JOIN entries ON id = "
                            "hits.rowid WHERE hits.rowid BETWEEN ?1 AND ?2 ORDER BY hits.rowid %s",
                            sqlite_schema_index_name(leg.volume).text, order)
            : memory_printf("SELECT * FROM entries WHERE id BETWEEN ?1 AND ?2 ORDER BY id %s",
                            order);
    sqlite3_stmt *rows = sqlite_compile(scan->search->db, sql, error);
    free(sql);
    if (!rows)
        return NULL;
    sqlite3_bind_int64(rows, 1, leg.low);
    sqlite3_bind_int64(rows, 2, leg.high);
    if (leg.volume)
        sqlite_bind_text(rows, 3, buffer_slice(&scan->terms));
    return rows;
}

static bool passes_filter(const struct scan *scan, const struct record *record)
{
    enum filter_verdict verdict = filter_judge(scan->query.filter, record, scan->search->scratch);
    scan->search->undecided += verdict == FILTER_UNDECIDED;
    return verdict == FILTER_PASSES;
}

static bool matches(const struct scan *scan, const struct record *record)
{
    const struct sqlite_query *query = &scan->query;
    return record->received >= query->since && record->received < query->until &&
           (!query->host.length || slice_equals(record->host, query->host) ||
            slice_is_keyword(record->host, scan->host)) &&
           (!query->filter || passes_filter(scan, record));
}

static void pass(struct scan *scan, int64_t id)
{
    if (scan->query.oldest_first)
        scan->low = id + 1;
    else
        scan->high = id - 1;
}

static bool walk_leg(struct scan *scan, struct leg leg, sqlite3_stmt *rows, struct error *error)
{
    int status = sqlite3_step(rows);
    /* From the first row, since the next transaction has to find its place again. */
    int64_t pause = rough_time() + LONGEST_READ;
    for (; status == SQLITE_ROW; status = sqlite3_step(rows)) {
        struct record record;
        if (!sqlite_row_read(&scan->search->row, rows, &record, error))
            return false;
        pass(scan, (int64_t)record.position);
        scan->search->progress.received = record.received;
        scan->stopped = matches(scan, &record) && !scan->visit(scan->context, &record);
        if (scan->stopped || rough_time() > pause)
            return true;
    }
    pass(scan, scan->query.oldest_first ? leg.high : leg.low);
    return status == SQLITE_DONE || sqlite_explain(scan->search->db, error);
}

static bool scan_some(struct scan *scan, struct error *error)
{
    if (!begin(scan->search, error))
        return false;
    struct leg leg;
    sqlite3_stmt *rows = plan_leg(scan, &leg, error) ? compile_leg(scan, leg, error) : NULL;
    bool done = rows && walk_leg(scan, leg, rows, error);
    sqlite3_finalize(rows);
    end(scan->search);
    return done;
}

bool sqlite_search_each(struct sqlite_search *search, const struct sqlite_query *query,
                        sqlite_visitor *visit, void *context, struct error *error)
{
    struct scan scan = {.search = search,
                        .query = *query,
                        .host = slice_to_text(query->host),
                        .visit = visit,
                        .context = context};
    if (query->filter)
        narrow_times(query->filter->root, &scan.query);
    sqlite_terms_query(query->filter, query->host, &scan.terms);
    search->progress.received = INT64_MAX;
    bool done = find_ids(&scan, error);
    while (done && !scan.stopped && scan.low <= scan.high)
        done = scan_some(&scan, error);
    search->progress.id = scan.high + 1;
    buffer_free(&scan.terms);
    free(scan.host);
    return done;
}

bool sqlite_search_read(struct sqlite_search *search, const int64_t *ids, size_t count,
                        size_t *done, sqlite_visitor *visit, void *context, struct error *error)
{
    *done = 0;
    if (!begin(search, error))
        return false;
    sqlite3_stmt *row = sqlite_compile(search->db, "SELECT * FROM entries WHERE id = ?", error);
    bool sound = row != NULL;
    int64_t pause = rough_time() + LONGEST_READ;
    for (bool more = true; sound && more && *done < count; more &= rough_time() <= pause) {
        sqlite3_bind_int64(row, 1, ids[(*done)++]);
        int status = sqlite3_step(row);
        if (status == SQLITE_ROW) {
            struct record record;
            sound = sqlite_row_read(&search->row, row, &record, error);
            more = sound && visit(context, &record);
        } else if (status != SQLITE_DONE) {
            sound = sqlite_explain(search->db, error);
        }
        sqlite3_reset(row);
    }
    sqlite3_finalize(row);
    end(search);
    return sound;
}
