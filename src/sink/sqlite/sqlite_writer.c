#include "sink/sqlite/sqlite_writer.h"

#include <stdlib.h>

#include "sink/sqlite/sqlite_index.h"
#include "sink/sqlite/sqlite_row.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_times.h"

/* Rows are inserted a group at a time, which is much faster. A large one goes in at once. */
enum { GROUP = 32, LARGE_ROW = 16 * KIB };

struct sqlite_writer {
    sqlite3 *db;
    const struct sqlite_budget *budget;
    sqlite3_stmt *insert_one;
    sqlite3_stmt *insert_group;
    struct sqlite_row rows[GROUP];
    size_t row_count;
    struct sqlite_index index;

    /* These hold for one transaction only. Between two, retention or another sink may change the
     * tables. */
    int64_t next_id;
    int64_t bytes;
    struct sqlite_extent block; /* the one that is being filled */
    struct sqlite_times times;  /* of that block */
    struct sqlite_extent volume;
};

struct sqlite_writer *sqlite_writer_new(sqlite3 *db, const struct sqlite_budget *budget,
                                        struct error *error)
{
    struct sqlite_writer *writer = memory_zeroed(sizeof *writer);
    writer->db = db;
    writer->budget = budget;
    if (sqlite_index_init(&writer->index, db, error))
        writer->insert_one = sqlite_row_compile_insert(db, 1, error);
    if (writer->insert_one)
        writer->insert_group = sqlite_row_compile_insert(db, GROUP, error);
    if (writer->insert_group)
        return writer;
    sqlite_writer_free(writer);
    return NULL;
}

void sqlite_writer_free(struct sqlite_writer *writer)
{
    if (!writer)
        return;
    sqlite_index_free(&writer->index);
    for (size_t i = 0; i < GROUP; i++)
        sqlite_row_free(&writer->rows[i]);
    sqlite3_finalize(writer->insert_group);
    sqlite3_finalize(writer->insert_one);
    free(writer);
}

/* The newest extent is continued only if it ends with the newest entry. */
static bool load(struct sqlite_writer *writer, const char *sql, struct sqlite_extent *extent,
                 struct error *error)
{
    if (!sqlite_extent_find(writer->db, sql, 0, extent, error))
        return false;
    if (extent->last + 1 != writer->next_id)
        extent->bytes = 0;
    return true;
}

static bool end_block(struct sqlite_writer *writer, struct error *error)
{
    bool saved = !writer->block.bytes ||
                 (sqlite_extent_save_block(writer->db, writer->block, error) &&
                  sqlite_times_save(writer->db, writer->block, &writer->times, error));
    writer->times.count = 0;
    writer->block.bytes = 0;
    return saved;
}

/* Ends the block too, since no block may lie in two volumes. */
static bool end_volume(struct sqlite_writer *writer, struct error *error)
{
    sqlite_index_leave_volume(&writer->index);
    bool saved =
        end_block(writer, error) && sqlite_extent_save_volume(writer->db, writer->volume, error);
    writer->volume.bytes = 0;
    return saved;
}

bool sqlite_writer_begin(struct sqlite_writer *writer, struct error *error)
{
    sqlite_index_leave_volume(&writer->index);
    writer->row_count = 0;
    writer->bytes = 0;
    /* A row that was added by hand must not make a record look refused. */
    struct sqlite_answer next;
    if (!sqlite_ask(
            writer->db,
            "SELECT max(id, (SELECT coalesce(max(id), 0) + 1 FROM entries)) FROM next_entry", NULL,
            &next, error))
        return false;
    writer->next_id = next.column[0];
    if (!load(writer, "SELECT * FROM blocks ORDER BY first DESC", &writer->block, error) ||
        !sqlite_times_load(writer->db, writer->block, &writer->times, error))
        return false;
    /* An old block, which has no row in `block_times`, is not continued. */
    if (!writer->block.bytes || !writer->times.count) {
        writer->block.bytes = 0;
        writer->times.count = 0;
    }
    return load(writer, "SELECT * FROM volumes ORDER BY first DESC", &writer->volume, error);
}

/* Starts the block or the volume that the next record needs. */
static bool make_room(struct sqlite_writer *writer, int64_t received, struct error *error)
{
    if (!sqlite_index_has_room(writer->budget, &writer->volume, received))
        return end_volume(writer, error) &&
               sqlite_schema_add_index(writer->db, writer->next_id, error);
    /* Retention goes by a block's earliest entry, which would be the youngest if time went back. */
    const struct sqlite_extent *block = &writer->block;
    return (block->bytes < writer->budget->block && received > block->latest - MINUTE) ||
           end_block(writer, error);
}

static bool insert_rows(struct sqlite_writer *writer, struct error *error)
{
    size_t count = writer->row_count;
    writer->row_count = 0;
    if (count == GROUP)
        return sqlite_row_insert(writer->insert_group, writer->rows, error);
    bool done = true;
    for (size_t i = 0; done && i < count; i++)
        done = sqlite_row_insert(writer->insert_one, &writer->rows[i], error);
    return done;
}

bool sqlite_writer_add(struct sqlite_writer *writer, const struct record *record,
                       struct error *error)
{
    if (!make_room(writer, record->received, error))
        return false;
    int64_t id = writer->next_id++;
    struct sqlite_row *row = &writer->rows[writer->row_count++];
    int64_t bytes = (int64_t)sqlite_row_fill(row, id, record);
    writer->bytes += bytes;
    if (writer->budget->used && bytes > writer->budget->used) {
        error_set(error, "a record is too large for the database %s; raise keep-size",
                  sqlite3_db_filename(writer->db, "main"));
        error->code = SINK_REFUSED;
        return false;
    }
    struct sqlite_extent entry = {id, id, record->received, record->received, bytes};
    sqlite_extent_extend(&writer->block, entry);
    sqlite_extent_extend(&writer->volume, entry);
    sqlite_times_add(&writer->times, record->time);
    bool is_large = bytes >= LARGE_ROW;
    if ((is_large || writer->row_count == GROUP) && !insert_rows(writer, error))
        return false;
    if (is_large)
        sqlite_row_free(row);
    return sqlite_index_add(&writer->index, writer->volume.first, id, record, error);
}

bool sqlite_writer_finish(struct sqlite_writer *writer, struct error *error)
{
    return insert_rows(writer, error) && end_volume(writer, error) &&
           sqlite_ask(writer->db, "UPDATE next_entry SET id = ?", &writer->next_id, NULL, error);
}

bool sqlite_writer_is_full(const struct sqlite_writer *writer)
{
    return writer->bytes >= writer->budget->transaction;
}
