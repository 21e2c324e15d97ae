#include "sink/sqlite/sqlite_writer.h"

#include <stdlib.h>
#include <sys/param.h>

#include "sink/sqlite/sqlite_row.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_terms.h"

/* Rows are inserted a group at a time, which is much faster. A large one goes in at once. */
enum { GROUP = 32, LARGE_ROW = 16 * KIB };

/* The block or volume that is being filled. There is none while `bytes` is 0. */
struct stretch {
    int64_t first;
    int64_t last;
    int64_t earliest;
    int64_t latest;
    int64_t bytes;
};

struct sqlite_writer {
    sqlite3 *db;
    const struct sqlite_budget *budget;
    sqlite3_stmt *insert_one;
    sqlite3_stmt *insert_group;
    sqlite3_stmt *index; /* into the volume's index; compiled when needed */
    struct sqlite_row rows[GROUP];
    size_t row_count;
    struct words *words;
    struct buffer terms;

    /* Of this transaction. Between two, retention or another sink may change the tables. */
    int64_t next_id;
    int64_t bytes;
    struct stretch block;
    struct stretch volume;
};

struct sqlite_writer *sqlite_writer_new(sqlite3 *db, const struct sqlite_budget *budget,
                                        struct error *error)
{
    struct sqlite_writer *writer = memory_zeroed(sizeof *writer);
    writer->db = db;
    writer->budget = budget;
    writer->words = words_new(error);
    if (writer->words)
        writer->insert_one = sqlite_row_compile_insert(db, 1, error);
    if (writer->insert_one)
        writer->insert_group = sqlite_row_compile_insert(db, GROUP, error);
    if (writer->insert_group)
        return writer;
    sqlite_writer_free(writer);
    return NULL;
}

static void forget_index(struct sqlite_writer *writer)
{
    sqlite3_finalize(writer->index);
    writer->index = NULL;
}

void sqlite_writer_free(struct sqlite_writer *writer)
{
    if (!writer)
        return;
    buffer_free(&writer->terms);
    for (size_t i = 0; i < GROUP; i++)
        sqlite_row_free(&writer->rows[i]);
    forget_index(writer);
    sqlite3_finalize(writer->insert_group);
    sqlite3_finalize(writer->insert_one);
    words_free(writer->words);
    free(writer);
}

/* The newest stretch goes on only if it ends with the newest entry. */
static bool load(struct sqlite_writer *writer, const char *sql, struct stretch *stretch,
                 struct error *error)
{
    struct sqlite_answer row;
    if (!sqlite_ask(writer->db, sql, NULL, &row, error))
        return false;
    *stretch =
        (struct stretch){row.column[0], row.column[1], row.column[2], row.column[3], row.column[4]};
    if (stretch->last + 1 != writer->next_id)
        stretch->bytes = 0;
    return true;
}

static bool save(sqlite3 *db, const char *sql, struct stretch *stretch, struct error *error)
{
    int64_t values[] = {stretch->first, stretch->last, stretch->earliest, stretch->latest,
                        stretch->bytes};
    bool done = !stretch->bytes || sqlite_ask(db, sql, values, NULL, error);
    stretch->bytes = 0;
    return done;
}

static bool save_block(struct sqlite_writer *writer, struct error *error)
{
    return save(writer->db, "REPLACE INTO blocks VALUES (?, ?, ?, ?, ?)", &writer->block, error);
}

/* With the block, since none is in two volumes. */
static bool save_volume(struct sqlite_writer *writer, struct error *error)
{
    forget_index(writer);
    return save_block(writer, error) &&
           save(writer->db, "REPLACE INTO volumes VALUES (?, ?, ?, ?, ?)", &writer->volume, error);
}

bool sqlite_writer_begin(struct sqlite_writer *writer, struct error *error)
{
    struct sqlite_answer next;
    if (!sqlite_ask(writer->db, "SELECT id FROM next_entry", NULL, &next, error))
        return false;
    writer->next_id = next.column[0];
    writer->bytes = 0;
    return load(writer, "SELECT * FROM blocks ORDER BY first DESC LIMIT 1", &writer->block,
                error) &&
           load(writer, "SELECT * FROM volumes ORDER BY first DESC LIMIT 1", &writer->volume,
                error);
}

static void extend(struct stretch *stretch, int64_t id, int64_t received, int64_t bytes)
{
    if (!stretch->bytes)
        *stretch = (struct stretch){.first = id, .earliest = received, .latest = received};
    stretch->last = id;
    stretch->earliest = MIN(stretch->earliest, received);
    stretch->latest = MAX(stretch->latest, received);
    stretch->bytes += bytes;
}

/* Starts the block or the volume that the next record needs. */
static bool make_room(struct sqlite_writer *writer, int64_t received, struct error *error)
{
    const struct stretch *volume = &writer->volume;
    if (!volume->bytes || volume->bytes >= writer->budget->volume ||
        received - volume->earliest > writer->budget->volume_age)
        return save_volume(writer, error) &&
               sqlite_schema_add_index(writer->db, writer->next_id, error);
    return writer->block.bytes < writer->budget->block || save_block(writer, error);
}

static bool add_terms(struct sqlite_writer *writer, int64_t id, const struct record *record,
                      struct error *error)
{
    if (!writer->index) {
        char *sql = memory_printf("INSERT INTO %s (rowid, terms) VALUES (?, ?)",
                                  sqlite_schema_index_name(writer->volume.first).text);
        writer->index = sqlite_compile(writer->db, sql, error);
        free(sql);
        if (!writer->index)
            return false;
    }
    buffer_clear(&writer->terms);
    sqlite_terms_of_record(writer->words, record, &writer->terms);
    sqlite3_bind_int64(writer->index, 1, id);
    /* With its terminator, or SQLite would copy the text to add one. */
    sqlite3_bind_text(writer->index, 2, buffer_text(&writer->terms), -1, SQLITE_STATIC);
    return sqlite_execute(writer->index, error);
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
    extend(&writer->block, id, record->received, bytes);
    extend(&writer->volume, id, record->received, bytes);
    bool is_large = bytes >= LARGE_ROW;
    if ((is_large || writer->row_count == GROUP) && !insert_rows(writer, error))
        return false;
    if (is_large)
        sqlite_row_free(row);
    return add_terms(writer, id, record, error);
}

bool sqlite_writer_finish(struct sqlite_writer *writer, struct error *error)
{
    return insert_rows(writer, error) && save_volume(writer, error) &&
           sqlite_ask(writer->db, "UPDATE next_entry SET id = ?", &writer->next_id, NULL, error);
}

bool sqlite_writer_is_full(const struct sqlite_writer *writer)
{
    return writer->bytes >= writer->budget->transaction;
}
