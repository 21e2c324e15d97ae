/* Imports write files of their own, with ids of their own, so they need nothing of the server. A
 * frame holds the notes that have changed since the one before. Retention keeps an imported file
 * for its notes, even after removing all its records. */
#include "sink/store/store_import.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/name_table.h"
#include "base/thread.h"
#include "base/wire.h"
#include "record/packed.h"
#include "sink/store/store_catalog.h"
#include "sink/store/store_encoder.h"
#include "sink/store/store_file_writer.h"

#define LOCK_NAME "import.lock"

/* This many encoder threads keep up with the one that parses. More would only take memory. */
enum { MOST_THREADS = 3 };

struct note {
    struct name_entry entry; /* its name is the key */
    struct note *next_changed;
    bool is_changed;
    uint8_t length;
    char value[IMPORTER_NOTE_LONGEST];
    char key[];
};

struct import {
    struct store_dir dir;
    struct store_limits limits;
    int lock;
    struct name_table notes;
    struct note *changed; /* since the last block */
    struct store_encoder *encoder;
    size_t threads;
    struct buffer packed;
    int64_t next_id;
    _Atomic uint64_t size;
    uint64_t keep_size; /* or 0 */

    /* The members below belong to commit_block, which runs on the encoder's threads. */
    struct store_file file;
    uint32_t last_number;
    struct store_progress progress;
};

static struct note *set_note(struct import *import, struct slice key, struct slice value)
{
    struct name_entry *entry = name_table_find(&import->notes, key);
    struct note *note = entry ? CONTAINER_OF(entry, struct note, entry) : NULL;
    if (!note) {
        note = memory_zeroed(sizeof *note + key.length);
        if (key.length)
            memcpy(note->key, key.data, key.length);
        note->entry.name = (struct slice){note->key, key.length};
        name_table_add(&import->notes, &note->entry);
    }
    note->length = (uint8_t)value.length;
    if (note->length)
        memcpy(note->value, value.data, note->length);
    return note;
}

static struct slice take_short_text(struct wire_reader *reader)
{
    return wire_take(reader, wire_take_u8(reader));
}

static void put_short_text(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, (char)text.length);
    buffer_append(out, text);
}

static bool read_notes(struct import *import, const struct store_file *file, struct error *error)
{
    struct buffer notes = {0};
    bool done = store_file_read_all_notes(file, &import->dir, &notes, error);
    for (struct wire_reader reader = {.rest = buffer_slice(&notes)}; reader.rest.length;) {
        struct slice key = take_short_text(&reader);
        set_note(import, key, take_short_text(&reader));
    }
    buffer_free(&notes);
    return done;
}

/* Only the last imported file can be torn, and only that file is appended to. */
static bool read_imported(struct import *import, const struct store_entry *entry,
                          struct error *error)
{
    struct store_file *file = &import->file;
    store_file_close(file);
    bool is_open = entry->number == import->last_number
                       ? store_file_take(file, &import->dir, entry->number, true, error)
                       : store_file_open(file, &import->dir, entry->number, error);
    import->progress.sequence = MAX(import->progress.sequence, file->progress.sequence);
    import->progress.next_id = MAX(import->progress.next_id, file->progress.next_id);
    import->progress.next_id = MAX(import->progress.next_id, entry->span.ids.most + 1);
    return is_open ? read_notes(import, file, error) : error->code == ENOENT;
}

static bool read_store(struct import *import, struct error *error)
{
    struct store_catalog catalog = {0};
    bool done = store_catalog_list(&catalog, &import->dir, error) &&
                store_catalog_check_versions(&catalog, &import->dir, error);
    import->last_number = store_catalog_last_number(&catalog, true);
    import->progress.next_id = IMPORTER_FIRST_ID;
    import->size = store_catalog_size(&catalog);
    for (size_t i = 0; done && i < catalog.count; i++) {
        const struct store_entry *entry = &catalog.entries[i];
        import->size += (uint64_t)MAX(store_file_size(&import->dir, entry->number), 0);
        if (entry->number & STORE_IMPORTED)
            done = read_imported(import, entry, error);
    }
    import->next_id = import->progress.next_id;
    store_catalog_free(&catalog);
    return done;
}

static bool commit_block(void *untyped, struct slice block, struct slice notes, struct error *error)
{
    struct import *import = untyped;
    store_progress_advance(&import->progress, block);
    struct store_commit commit = {block, notes, import->progress, 0};
    import->size += block.length + notes.length + STORE_TRAILER_SIZE;
    if (store_file_has_room(&import->file, import->limits))
        return store_file_append(&import->file, &import->dir, commit, error);
    store_file_seal(&import->file);
    store_file_close(&import->file);
    return store_file_create(&import->file, &import->dir, ++import->last_number, commit, error);
}

static void import_close(void *untyped)
{
    struct import *import = untyped;
    store_encoder_free(import->encoder);
    store_file_seal(&import->file);
    store_file_close(&import->file);
    files_close_quietly(import->lock);
    store_dir_close(&import->dir);
    for (struct name_entry *entry = name_table_next(&import->notes, NULL), *next; entry;
         entry = next) {
        next = name_table_next(&import->notes, entry);
        free(CONTAINER_OF(entry, struct note, entry));
    }
    name_table_free(&import->notes);
    buffer_free(&import->packed);
    free(import);
}

static bool take_turn(struct import *import, bool may_wait, struct error *error)
{
    import->lock = store_dir_open_lock(&import->dir, LOCK_NAME, error);
    return import->lock >= 0 && (flock(import->lock, may_wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0 ||
                                 store_dir_explain(&import->dir, "lock", LOCK_NAME, error));
}

static void *import_open(const void *settings, bool may_wait, struct error *error)
{
    struct import *import = memory_zeroed(sizeof *import);
    import->lock = -1;
    import->file = STORE_FILE_NONE;
    if (!store_dir_open_to_write(&import->dir, settings, "import.new", error) ||
        !take_turn(import, may_wait, error) || !read_store(import, error)) {
        import_close(import);
        return NULL;
    }
    import->limits = store_settings_limits(settings, import->dir.fd);
    import->keep_size = ((const struct store_settings *)settings)->retention.keep_size;
    import->threads = MIN(thread_cores_allowed(), MOST_THREADS);
    import->encoder = store_encoder_new(import->threads, commit_block, import);
    return import;
}

static void import_list_notes(void *untyped, importer_note_visitor *visit, void *context)
{
    const struct import *import = untyped;
    for (struct name_entry *entry = NULL; (entry = name_table_next(&import->notes, entry));) {
        const struct note *note = CONTAINER_OF(entry, struct note, entry);
        visit(context, entry->name, (struct slice){note->value, note->length});
    }
}

static void import_add(void *untyped, const struct record *record)
{
    struct import *import = untyped;
    struct record copy = *record;
    copy.position = (uint64_t)import->next_id++;
    packed_append(&import->packed, &copy);
}

/* A block is sorted, so that a search meets the records of all inputs in order of time. */
static bool end_block(struct import *import, struct error *error)
{
    struct buffer notes = {0};
    for (; import->changed; import->changed = import->changed->next_changed) {
        struct note *note = import->changed;
        note->is_changed = false;
        put_short_text(&notes, note->entry.name);
        put_short_text(&notes, (struct slice){note->value, note->length});
    }
    struct block_options options = {.least_stamp = INT64_MIN, .is_thorough = true, .sorts = true};
    bool done = store_encoder_submit(import->encoder, &import->packed, buffer_slice(&notes),
                                     options, error);
    buffer_free(&notes);
    /* Near keep-size, `size` must not lag by the blocks that are under way. */
    uint64_t under_way =
        (import->threads * STORE_ENCODER_DEPTH + 2) * (uint64_t)import->limits.block;
    if (done && import->keep_size && import->size + under_way > import->keep_size)
        return store_encoder_finish(import->encoder, error);
    return done;
}

static bool import_note(void *untyped, struct slice key, struct slice value, struct error *error)
{
    struct import *import = untyped;
    struct note *note = set_note(import, key, value);
    if (!note->is_changed) {
        note->is_changed = true;
        note->next_changed = import->changed;
        import->changed = note;
    }
    return import->packed.length < import->limits.block || end_block(import, error);
}

static bool import_commit(void *untyped, struct error *error)
{
    struct import *import = untyped;
    return (!import->changed || end_block(import, error)) &&
           store_encoder_finish(import->encoder, error);
}

static uint64_t import_size(void *untyped)
{
    return ((struct import *)untyped)->size;
}

static struct retention import_retention(const void *settings)
{
    return ((const struct store_settings *)settings)->retention;
}

const struct importer_type store_importer = {
    .retention = import_retention,
    .open = import_open,
    .list_notes = import_list_notes,
    .add = import_add,
    .note = import_note,
    .size = import_size,
    .commit = import_commit,
    .close = import_close,
};
