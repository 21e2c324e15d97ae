#include "sink/sqlite/sqlite_index.h"

#include <stdlib.h>

#include "sink/sqlite/sqlite_row.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_terms.h"
#include "sink/sqlite/sqlite_times.h"

typedef void term_lister(struct words *words, const struct record *record, struct buffer *out);

bool sqlite_index_init(struct sqlite_index *index, sqlite3 *db, struct error *error)
{
    *index = (struct sqlite_index){.db = db, .words = words_new(error)};
    return index->words;
}

void sqlite_index_free(struct sqlite_index *index)
{
    sqlite_index_leave_volume(index);
    buffer_free(&index->terms);
    words_free(index->words);
}

static bool add_terms(struct sqlite_index *index, int64_t volume, int64_t id,
                      const struct record *record, term_lister *list_terms, struct error *error)
{
    buffer_clear(&index->terms);
    list_terms(index->words, record, &index->terms);
    if (!index->terms.length)
        return true;
    if (!index->insert) {
        char *sql = memory_printf("INSERT INTO %s (rowid, terms) VALUES (?, ?)",
                                  sqlite_schema_index_name(volume).text);
        index->insert = sqlite_compile(index->db, sql, error);
        free(sql);
        if (!index->insert)
            return false;
    }
    sqlite3_bind_int64(index->insert, 1, id);
    /* The text is bound with its terminator, or SQLite would copy it to add one. */
    sqlite3_bind_text(index->insert, 2, buffer_text(&index->terms), -1, SQLITE_STATIC);
    return sqlite_execute(index->insert, error);
}

bool sqlite_index_add(struct sqlite_index *index, int64_t volume, int64_t id,
                      const struct record *record, struct error *error)
{
    return add_terms(index, volume, id, record, sqlite_terms_of_record, error);
}

void sqlite_index_leave_volume(struct sqlite_index *index)
{
    sqlite3_finalize(index->insert);
    index->insert = NULL;
}

bool sqlite_index_has_room(const struct sqlite_budget *budget, const struct sqlite_extent *volume,
                           int64_t received)
{
    return volume->bytes && volume->bytes < budget->volume &&
           llabs(received - volume->earliest) <= budget->volume_age;
}

bool sqlite_index_find_unindexed(sqlite3 *db, int64_t *from, struct sqlite_extent *block,
                                 struct error *error)
{
    for (struct sqlite_extent volume;; *from = volume.last + 1) {
        if (!sqlite_extent_find(db, "SELECT * FROM blocks WHERE first >= ? ORDER BY first", *from,
                                block, error) ||
            !sqlite_extent_find_volume(db, block->first, &volume, error))
            return false;
        *from = block->bytes ? block->first : NEVER;
        if (volume.last < *from)
            return true;
    }
}

/* Adds terms to the volume, unless that is 0, and saves the block's times. A row that cannot be
 * read is left out. A search that reads it says so. */
static bool add_entries(sqlite3 *db, int64_t volume, struct sqlite_extent block,
                        term_lister *list_terms, struct error *error)
{
    struct sqlite_index index;
    struct sqlite_times times = {0};
    struct sqlite_row row = {0};
    sqlite3_stmt *rows =
        sqlite_compile(db, "SELECT * FROM entries WHERE id BETWEEN ? AND ? ORDER BY id", error);
    if (!rows)
        return false;
    sqlite3_bind_int64(rows, 1, block.first);
    sqlite3_bind_int64(rows, 2, block.last);
    bool done = sqlite_index_init(&index, db, error);
    int status = SQLITE_DONE;
    while (done && (status = sqlite3_step(rows)) == SQLITE_ROW) {
        struct record record;
        if (!sqlite_row_read(&row, rows, QUERY_ALL_FIELDS, &record, error))
            continue;
        sqlite_times_add(&times, record.time);
        done = !volume ||
               add_terms(&index, volume, (int64_t)record.position, &record, list_terms, error);
    }
    done = done && (status == SQLITE_DONE || sqlite_explain(db, error)) &&
           sqlite_times_save(db, block, &times, error);
    sqlite3_finalize(rows);
    sqlite_row_free(&row);
    sqlite_index_free(&index);
    return done;
}

bool sqlite_index_add_block(const struct sqlite_space *space, struct sqlite_extent block,
                            struct error *error)
{
    sqlite3 *db = space->db;
    struct sqlite_extent volume;
    struct sqlite_extent before;
    if (!sqlite_extent_find_volume(db, block.first, &volume, error) ||
        !sqlite_extent_find(db, "SELECT * FROM blocks WHERE first < ? ORDER BY first DESC",
                            block.first, &before, error))
        return false;
    /* A volume that spanned a block without its words would hide that block from searches. */
    if (before.first > volume.last ||
        !sqlite_index_has_room(&space->budget, &volume, block.latest)) {
        volume.bytes = 0;
        if (!sqlite_schema_add_index(db, block.first, error))
            return false;
    }
    sqlite_extent_extend(&volume, block);
    return add_entries(db, volume.first, block, sqlite_terms_of_record, error) &&
           sqlite_extent_save_volume(db, volume, error);
}

bool sqlite_index_find_old(sqlite3 *db, int64_t before, struct sqlite_extent *block,
                           struct error *error)
{
    return sqlite_extent_find(
        db,
        "SELECT blocks.* FROM blocks LEFT JOIN block_times USING (first, last) "
        "WHERE blocks.first < ? AND block_times.first IS NULL "
        "ORDER BY blocks.first DESC",
        before, block, error);
}

/* A contentless FTS5 index accepts the same rowid twice, and then finds it by the terms of
 * either insert. */
bool sqlite_index_upgrade_block(sqlite3 *db, struct sqlite_extent block, struct error *error)
{
    struct sqlite_extent volume;
    return sqlite_extent_find_volume(db, block.first, &volume, error) &&
           add_entries(db, volume.last >= block.first ? volume.first : 0, block,
                       sqlite_terms_of_fields, error);
}
