/* The volumes' indexes narrow the ids to candidates. */
#include "sink/sqlite/sqlite_scan.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_terms.h"

#define LONGEST_READ (10 * MILLISECOND)

struct cursor {
    struct sqlite_reader *reader;
    const struct query *query;
    struct scan *scan;
    struct buffer terms;
    bool asks_for_words;
    unsigned columns; /* from database_row_columns */
    int64_t low;      /* the ids still to be read */
    int64_t high;
    bool oldest_first;
    bool stopped;
};

/* The ids to read next: all in one volume, or all in none. */
struct span {
    int64_t low;
    int64_t high;
    int64_t volume; /* 0 for none */
    bool is_old;    /* the volume may lack words of the fields */
};

/* The ids of a span's records that have unread fields, in the order of the scan. */
struct unread_ids {
    sqlite3_stmt *ids;
    int status; /* of its last step */
};

static bool begin(const struct sqlite_reader *reader, const struct scan *scan, struct error *error)
{
    return scan_may_continue(scan, error) && sqlite_run(reader->db, "BEGIN", error);
}

static void end(const struct sqlite_reader *reader)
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

static bool wants_unread(const struct cursor *cursor)
{
    return cursor->columns & QUERY_FIELD(PROPERTY_FIELD);
}

static bool check_age(const struct cursor *cursor, struct span *span, struct error *error)
{
    char *sql = memory_printf("SELECT 1 FROM %s WHERE first BETWEEN ? AND ? AND last >= ? AND "
                              "ranges IS NULL",
                              cursor->reader->blocks);
    struct sqlite_answer old = {0};
    bool done = sqlite_ask(cursor->reader->db, sql,
                           (int64_t[]){span->volume, span->high, span->low}, &old, error);
    free(sql);
    span->is_old = old.found;
    return done;
}

static bool plan_span(const struct cursor *cursor, struct span *span, struct error *error)
{
    *span = (struct span){cursor->low, cursor->high, 0, false};
    if (!cursor->terms.length && !wants_unread(cursor))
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
        *span = (struct span){MAX(cursor->low, first), MIN(cursor->high, last), first, false};
    else
        *span =
            (struct span){MAX(cursor->low, last + 1), MIN(cursor->high, near.column[2]), 0, false};
    return !span->volume || !cursor->asks_for_words || check_age(cursor, span, error);
}

static void append_range(struct buffer *sql, const char *column, struct time_range range)
{
    if (range.since != INT64_MIN)
        buffer_printf(sql, " AND %s >= %" PRId64, column, range.since);
    if (range.until != INT64_MAX)
        buffer_printf(sql, " AND %s < %" PRId64, column, range.until);
}

static void append_ranges(struct buffer *sql, const struct query *query)
{
    append_range(sql, "time", query->time);
    append_range(sql, "received", query->received);
}

/* Whether every row in those ranges is a match. */
static bool all_match(const struct query *query)
{
    return !query->filter && !query->host.length;
}

/* Ends a statement that has the span's ends and the terms as its parameters, and frees its text. */
static sqlite3_stmt *compile_in_order(const struct cursor *cursor, struct buffer *sql,
                                      const char *id, struct span span, struct slice terms,
                                      struct error *error)
{
    buffer_printf(sql, " AND %s BETWEEN ?1 AND ?2 ORDER BY %s %s", id, id,
                  cursor->oldest_first ? "ASC" : "DESC");
    sqlite3_stmt *rows = sqlite_compile(cursor->reader->db, buffer_text(sql), error);
    buffer_free(sql);
    if (!rows)
        return NULL;
    sqlite3_bind_int64(rows, 1, span.low);
    sqlite3_bind_int64(rows, 2, span.high);
    if (terms.length)
        sqlite_bind_text(rows, 3, terms);
    return rows;
}

static sqlite3_stmt *select_candidates(const struct cursor *cursor, struct span span,
                                       struct error *error)
{
    struct slice terms = span.volume ? buffer_slice(&cursor->terms) : (struct slice){0};
    struct sqlite_index_name index = sqlite_schema_index_name(span.volume);
    bool follows_index = terms.length && !span.is_old;
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT ");
    sqlite_row_list_columns(cursor->columns, &sql);
    if (follows_index)
        buffer_printf(&sql, " FROM %s(?3) AS hits CROSS JOIN entries WHERE id = hits.rowid",
                      index.text);
    else if (terms.length)
        buffer_printf(&sql,
                      " FROM entries NOT INDEXED WHERE (fields IS NOT NULL OR +id IN "
                      "(SELECT rowid FROM %s(?3) WHERE rowid BETWEEN ?1 AND ?2))",
                      index.text);
    else
        buffer_printf(&sql, " FROM entries NOT INDEXED WHERE 1");
    append_ranges(&sql, cursor->query);
    return compile_in_order(cursor, &sql, follows_index ? "hits.rowid" : "id", span, terms, error);
}

/* For a row of an old block, only the index knows for sure whether it has unread fields. */
static bool select_unread(const struct cursor *cursor, struct span span, struct unread_ids *unread,
                          struct error *error)
{
    if (!span.volume || !wants_unread(cursor))
        return true;
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT rowid FROM %s(?3) WHERE 1",
                  sqlite_schema_index_name(span.volume).text);
    unread->ids =
        compile_in_order(cursor, &sql, "rowid", span, SLICE("\"" SQLITE_TERM_UNREAD "\""), error);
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
    struct sqlite_reader *reader = cursor->reader;
    const struct query *query = cursor->query;
    int status = sqlite3_step(rows);
    /* The time counts from the first row, since each transaction has to find its place again. */
    int64_t pause = rough_time() + LONGEST_READ;
    for (; status == SQLITE_ROW; status = sqlite3_step(rows)) {
        struct record record;
        struct error damage;
        bool is_sound = sqlite_row_read(&reader->row, rows, cursor->columns, &record, &damage);
        if (!mark_if_unread(unread, cursor->oldest_first, &record, error))
            return false;
        move_past(cursor, (int64_t)record.position);
        if (!is_sound)
            scan_report_damage(cursor->scan, 1, &damage);
        else if (all_match(query))
            cursor->stopped = !scan_offer_matches(cursor->scan, &record, 0, 1);
        else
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
        rows = select_candidates(cursor, span, error);
    bool done = rows && offer_rows(cursor, span, rows, &unread, error);
    sqlite3_finalize(rows);
    sqlite3_finalize(unread.ids);
    end(cursor->reader);
    return done;
}

static bool offer_count(const struct cursor *cursor, struct error *error)
{
    struct buffer sql = {0};
    buffer_printf(&sql, "SELECT count(*) FROM entries NOT INDEXED WHERE id BETWEEN ? AND ?");
    append_ranges(&sql, cursor->query);
    struct sqlite_answer count;
    bool done = scan_may_continue(cursor->scan, error) &&
                sqlite_ask(cursor->reader->db, buffer_text(&sql),
                           (int64_t[]){cursor->low, cursor->high}, &count, error);
    buffer_free(&sql);
    if (done && count.column[0])
        scan_offer_matches(cursor->scan, &(struct record){.position = (uint64_t)cursor->high}, 0,
                           (uint64_t)count.column[0]);
    return done;
}

bool sqlite_scan_part(void *reader, const struct part *part, const struct query *query,
                      struct scan *scan, struct error *error)
{
    struct cursor cursor = {
        .reader = reader,
        .columns = database_row_columns(query),
        .query = query,
        .scan = scan,
        .low = place_is_before(query->after, part->first) ? part->first.id : query->after.id + 1,
        .high = place_is_before(part->last, query->before) ? part->last.id : query->before.id - 1,
        .oldest_first = query->order != QUERY_NEWEST_FIRST};
    if (query->order == QUERY_ANY_ORDER && !query->fields && all_match(query))
        return offer_count(&cursor, error);
    cursor.asks_for_words = sqlite_terms_query(query->filter, query->host, &cursor.terms);
    bool done = true;
    while (done && !cursor.stopped && cursor.low <= cursor.high)
        done = scan_one_transaction(&cursor, error);
    buffer_free(&cursor.terms);
    return done;
}
