#include "sink/sqlite/sqlite_extent.h"

#include <sys/param.h>

#include "base/buffer.h"
#include "sink/sqlite/sqlite_schema.h"

/* About what the columns that a walk does not read add to a row. */
enum { SHORT_COLUMNS = 64 };

bool sqlite_extent_find(sqlite3 *db, const char *sql, int64_t value, struct sqlite_extent *extent,
                        struct error *error)
{
    struct sqlite_answer row = {0};
    bool done = sqlite_ask(db, sql, &value, &row, error);
    *extent = (struct sqlite_extent){row.column[0], row.column[1], row.column[2], row.column[3],
                                     row.column[4]};
    return done;
}

bool sqlite_extent_find_volume(sqlite3 *db, int64_t id, struct sqlite_extent *volume,
                               struct error *error)
{
    return sqlite_extent_find(db, "SELECT * FROM volumes WHERE first <= ? ORDER BY first DESC", id,
                              volume, error);
}

static bool save(sqlite3 *db, const char *sql, struct sqlite_extent extent, struct error *error)
{
    int64_t values[] = {extent.first, extent.last, extent.earliest, extent.latest, extent.bytes};
    return !extent.bytes || sqlite_ask(db, sql, values, NULL, error);
}

bool sqlite_extent_save_block(sqlite3 *db, struct sqlite_extent block, struct error *error)
{
    return save(db, "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)", block, error);
}

bool sqlite_extent_save_volume(sqlite3 *db, struct sqlite_extent volume, struct error *error)
{
    return save(db, "REPLACE INTO volumes VALUES (?, ?, ?, ?, ?)", volume, error);
}

void sqlite_extent_extend(struct sqlite_extent *extent, struct sqlite_extent next)
{
    if (!extent->bytes) {
        *extent = next;
        return;
    }
    extent->last = next.last;
    extent->earliest = MIN(extent->earliest, next.earliest);
    extent->latest = MAX(extent->latest, next.latest);
    extent->bytes += next.bytes;
}

bool sqlite_extent_walk(sqlite3 *db, int64_t first, int64_t last, sqlite_entry_test *visit,
                        void *context, struct error *error)
{
    sqlite3_stmt *rows = sqlite_compile(db,
                                        "SELECT id, received, host, message, fields, exact FROM "
                                        "entries WHERE id BETWEEN ? AND ? ORDER BY id",
                                        error);
    if (!rows)
        return false;
    sqlite3_bind_int64(rows, 1, first);
    sqlite3_bind_int64(rows, 2, last);
    int status;
    while ((status = sqlite3_step(rows)) == SQLITE_ROW) {
        struct sqlite_entry entry = {sqlite3_column_int64(rows, 0), sqlite3_column_int64(rows, 1),
                                     sqlite_column(rows, 2), SHORT_COLUMNS};
        for (int i = 2; i < sqlite3_column_count(rows); i++)
            entry.bytes += sqlite3_value_bytes(sqlite3_column_value(rows, i));
        if (!visit(context, &entry))
            break;
    }
    bool done = status == SQLITE_ROW || status == SQLITE_DONE || sqlite_explain(db, error);
    sqlite3_finalize(rows);
    return done;
}

struct thinning {
    sqlite_entry_test *test;
    void *context;
    struct buffer runs; /* the first and the last id of each run of entries that pass */
    bool is_in_run;
    struct sqlite_extent left;
};

static bool sort_entry(void *untyped, const struct sqlite_entry *entry)
{
    struct thinning *thinning = untyped;
    struct buffer *runs = &thinning->runs;
    bool passes = thinning->test(thinning->context, entry);
    if (!passes) {
        sqlite_extent_extend(&thinning->left,
                             (struct sqlite_extent){entry->id, entry->id, entry->received,
                                                    entry->received, entry->bytes});
    } else if (thinning->is_in_run) {
        memcpy(runs->data + runs->length - sizeof entry->id, &entry->id, sizeof entry->id);
    } else {
        int64_t run[] = {entry->id, entry->id};
        buffer_append_bytes(runs, run, sizeof run);
    }
    thinning->is_in_run = passes;
    return true;
}

static bool delete_runs(sqlite3 *db, const struct buffer *runs, struct error *error)
{
    sqlite3_stmt *delete =
        sqlite_compile(db, "DELETE FROM entries WHERE id BETWEEN ? AND ?", error);
    bool done = delete != NULL;
    int64_t run[2];
    for (size_t at = 0; done && at < runs->length; at += sizeof run) {
        memcpy(run, runs->data + at, sizeof run);
        sqlite3_bind_int64(delete, 1, run[0]);
        sqlite3_bind_int64(delete, 2, run[1]);
        done = sqlite_execute(delete, error);
    }
    sqlite3_finalize(delete);
    return done;
}

static bool drop_block(sqlite3 *db, int64_t first, struct error *error)
{
    struct sqlite_answer empty;
    return sqlite_ask(db, "DELETE FROM blocks WHERE first = ?", &first, NULL, error) &&
           sqlite_ask(db, "DELETE FROM block_times WHERE first = ?", &first, NULL, error) &&
           sqlite_ask(
               db,
               "SELECT first FROM (SELECT * FROM volumes WHERE first <= ? ORDER BY first DESC "
               "LIMIT 1) WHERE NOT EXISTS "
               "(SELECT 1 FROM entries WHERE id BETWEEN first AND last)",
               &first, &empty, error) &&
           (!empty.found || sqlite_schema_drop_volume(db, empty.column[0], error));
}

bool sqlite_extent_thin_block(sqlite3 *db, struct sqlite_extent block, sqlite_entry_test *test,
                              void *context, struct error *error)
{
    struct thinning thinning = {.test = test, .context = context};
    bool done = sqlite_extent_walk(db, block.first, block.last, sort_entry, &thinning, error) &&
                delete_runs(db, &thinning.runs, error);
    /* The block's earliest time also changes if an admin has edited the entries. */
    struct sqlite_extent left = thinning.left;
    bool has_changed = thinning.runs.length || left.earliest != block.earliest;
    buffer_free(&thinning.runs);
    if (!done || !left.bytes)
        return done && drop_block(db, block.first, error);
    left.first = block.first;
    left.last = block.last;
    return !has_changed || sqlite_extent_save_block(db, left, error);
}
