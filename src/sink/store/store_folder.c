#include "sink/store/store_folder.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/param.h>

#include "base/diag.h"
#include "base/files.h"
#include "sink/store/store_merge_policy.h"

#define BUSY_PAUSE SECOND

/* With more files than this that retention has left half empty, one of them is filled again. */
enum { MOST_SMALL_FILES = 4 };

static void add_up_size(struct store_folder *folder)
{
    uint64_t size = store_catalog_size(&folder->catalog);
    for (size_t i = 0; i < folder->catalog.count; i++) {
        const struct store_entry *entry = &folder->catalog.entries[i];
        size += entry->is_busy ? 0 : entry->span.size;
    }
    folder->size = size;
}

static void describe(struct store_folder *folder, struct store_entry *entry,
                     const struct store_file *file)
{
    if (file->has_lost_records && !entry->is_damaged)
        diag(DIAG_WARNING,
             "%s/%s is damaged, and has lost records; searches that could have found them say so",
             folder->dir.path, store_file_name(entry->number).text);
    uint64_t before = entry->span.size;
    store_entry_describe(entry, file);
    entry->is_untidy = !entry->is_damaged && store_file_is_untidy(file, folder->limits, true);
    if (!entry->is_busy)
        folder->size += entry->span.size - before;
}

static void describe_active(struct store_folder *folder)
{
    describe(folder, store_catalog_add(&folder->catalog, folder->active.number), &folder->active);
}

/* The entry stays until retention reaches it, so that searches can say what they lack. */
static void describe_missing(struct store_folder *folder, struct store_entry *entry)
{
    if (entry->span.size && entry->span.records)
        diag(DIAG_WARNING,
             "%s/%s is missing, and searches say so; put it back, or if it is gone for good, stop "
             "the server and delete %s/catalog",
             folder->dir.path, store_file_name(entry->number).text, folder->dir.path);
    entry->span.size = 0;
    entry->is_closed = true;
    entry->is_untidy = false;
    add_up_size(folder);
}

static bool note_opening(struct store_folder *folder, struct store_entry *entry,
                         struct store_file *file, bool is_open, const struct error *error)
{
    store_file_expect(file, store_entry_least_sequence(entry));
    if (is_open && (file->size != entry->span.size || file->has_lost_records || !entry->is_closed))
        describe(folder, entry, file);
    else if (!is_open && error->code == ENOENT)
        describe_missing(folder, entry);
    return is_open || error->code == ENOENT;
}

bool store_folder_read(struct store_folder *folder, struct store_entry *entry,
                       struct store_file *file, struct error *error)
{
    bool is_open = store_file_open(file, &folder->dir, entry->number, error);
    return note_opening(folder, entry, file, is_open, error);
}

bool store_folder_take(struct store_folder *folder, struct store_entry *entry,
                       struct store_file *file, struct error *error)
{
    if (store_folder_is_active(folder, entry->number))
        return store_folder_read(folder, entry, file, error);
    bool is_open = store_file_take(file, &folder->dir, entry->number, false, error);
    if (is_open || error->code != EWOULDBLOCK)
        return note_opening(folder, entry, file, is_open, error);
    store_file_close(file);
    entry->is_busy = true;
    entry->next_rewrite = clock_steady() + BUSY_PAUSE;
    add_up_size(folder);
    return true;
}

static bool refresh(struct store_folder *folder, struct store_entry *entry, struct error *error)
{
    struct store_file file;
    bool done = store_folder_read(folder, entry, &file, error);
    store_file_close(&file);
    return done;
}

static bool save_catalog(struct store_folder *folder, struct error *error)
{
    add_up_size(folder);
    return store_catalog_save(&folder->catalog, &folder->dir, false, error);
}

static void close_active(struct store_folder *folder)
{
    if (folder->active.fd < 0)
        return;
    store_file_seal(&folder->active);
    store_catalog_find(&folder->catalog, folder->active.number)->is_closed = true;
    store_file_close(&folder->active);
}

/* Reopens the file that was written last. If its latest notes are lost, earlier notes are not
 * used instead, since the records that followed them are still stored. */
static bool resume(struct store_folder *folder, struct error *error)
{
    struct store_entry *newest = NULL;
    folder->progress.next_id = 1;
    for (size_t i = 0; i < folder->catalog.count; i++) {
        struct store_entry *entry = &folder->catalog.entries[i];
        if (entry->number & STORE_IMPORTED)
            break;
        folder->progress.sequence = MAX(folder->progress.sequence, entry->sequence);
        folder->progress.next_id = MAX(folder->progress.next_id, entry->span.ids.most + 1);
        if (entry->span.size && (!newest || entry->sequence >= newest->sequence))
            newest = entry;
    }
    if (!newest)
        return true;
    struct store_file *file = &folder->active;
    if (!store_file_take(file, &folder->dir, newest->number, false, error))
        return false;
    store_file_expect(file, store_entry_least_sequence(newest));
    describe_active(folder);
    newest->is_closed = false;
    folder->progress.next_id = MAX(folder->progress.next_id, file->progress.next_id);
    if (file->count &&
        !store_file_read_notes(file, &folder->dir, &file->frames[file->count - 1], &folder->notes,
                               error) &&
        !store_file_is_damage(error))
        return false;
    if (newest->is_damaged || !store_file_is_sound(file))
        close_active(folder);
    return true;
}

static bool survey(struct store_folder *folder, struct error *error)
{
    struct store_catalog *catalog = &folder->catalog;
    uint32_t last_import = store_catalog_last_number(catalog, true);
    for (size_t i = 0; i < catalog->count; i++) {
        struct store_entry *entry = &catalog->entries[i];
        if ((!entry->is_closed ||
             store_file_size(&folder->dir, entry->number) != entry->span.size) &&
            !refresh(folder, entry, error))
            return false;
        entry->is_closed = entry->number != last_import;
    }
    return true;
}

bool store_folder_open(struct store_folder *folder, const struct store_settings *settings,
                       struct error *error)
{
    *folder = (struct store_folder){.active = STORE_FILE_NONE};
    if (!store_dir_open_to_write(&folder->dir, settings, "server.new", error))
        return false;
    if (flock(folder->dir.fd, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK)
            return files_explain(error, "lock the store", settings->path);
        error_set(error,
                  "the store %s is in use by another sink or server; give each its own folder",
                  settings->path);
        error->code = EWOULDBLOCK;
        return false;
    }
    folder->limits = store_settings_limits(settings, folder->dir.fd);
    return store_catalog_list(&folder->catalog, &folder->dir, error) &&
           store_catalog_check_versions(&folder->catalog, &folder->dir, error) &&
           survey(folder, error) && resume(folder, error) && save_catalog(folder, error);
}

void store_folder_close(struct store_folder *folder, bool is_sound)
{
    struct store_file *active = &folder->active;
    struct error ignored;
    if (is_sound && active->fd >= 0 &&
        store_dir_check_in_place(&folder->dir, store_file_name(active->number).text, active->fd,
                                 &ignored)) {
        close_active(folder);
        store_catalog_save(&folder->catalog, &folder->dir, true, &ignored);
    }
    store_file_close(active);
    /* A child that is about to run a program may share the descriptor. */
    if (folder->dir.fd >= 0)
        flock(folder->dir.fd, LOCK_UN);
    store_dir_close(&folder->dir);
    store_catalog_free(&folder->catalog);
    buffer_free(&folder->notes);
}

/* Chooses a small file to append to. Records never move between files, so small files would
 * otherwise pile up where retention takes a flood out of each and leaves the quiet hosts'
 * records. */
static struct store_entry *find_file_to_refill(const struct store_folder *folder)
{
    struct store_entry *largest = NULL;
    size_t count = 0;
    for (size_t i = 0; i < folder->catalog.count; i++) {
        struct store_entry *entry = &folder->catalog.entries[i];
        if (entry->number & STORE_IMPORTED || entry->is_damaged || entry->span.size == 0 ||
            entry->span.size >= folder->limits.file / 2 ||
            entry->span.packed_size >= STORE_FILE_MOST_PACKED / 2)
            continue;
        count++;
        if (!largest || entry->span.size > largest->span.size)
            largest = entry;
    }
    return count > MOST_SMALL_FILES ? largest : NULL;
}

static bool reopen_small_file(struct store_folder *folder, struct error *error)
{
    struct store_entry *entry = find_file_to_refill(folder);
    if (!entry)
        return true;
    if (!store_folder_take(folder, entry, &folder->active, error))
        return false;
    if (!store_file_has_room(&folder->active, folder->limits)) {
        entry->is_damaged |= folder->active.has_damaged_header;
        store_file_close(&folder->active);
        return true;
    }
    /* The catalog must show the file as open before it gets new records, or searches would trust
     * its old summary. */
    entry->is_closed = false;
    return save_catalog(folder, error);
}

/* The catalog lists a file only once it is there for good. Until then searches find it by name. */
static bool start_file(struct store_folder *folder, struct store_commit commit, struct error *error)
{
    uint32_t number = store_catalog_last_number(&folder->catalog, false) + 1;
    if (!store_dir_check_in_place(&folder->dir, ".", folder->dir.fd, error) ||
        !store_file_create(&folder->active, &folder->dir, number, commit, error))
        return false;
    describe_active(folder);
    return save_catalog(folder, error);
}

static struct store_commit next_commit(struct store_folder *folder, struct slice block)
{
    store_progress_advance(&folder->progress, block);
    return (struct store_commit){block, buffer_slice(&folder->notes), folder->progress, 0};
}

static bool append_to_active(struct store_folder *folder, struct store_commit commit,
                             struct error *error)
{
    if (!store_file_append(&folder->active, &folder->dir, commit, error))
        return false;
    describe_active(folder);
    return true;
}

bool store_folder_append(struct store_folder *folder, struct slice block, struct slice notes,
                         struct error *error)
{
    folder->notes.length = 0;
    buffer_append(&folder->notes, notes);
    if (!store_file_has_room(&folder->active, folder->limits)) {
        close_active(folder);
        if (!reopen_small_file(folder, error))
            return false;
    }
    struct store_commit commit = next_commit(folder, block);
    return folder->active.fd >= 0 ? append_to_active(folder, commit, error)
                                  : start_file(folder, commit, error);
}

bool store_folder_supersede(struct store_folder *folder, struct slice block, size_t count,
                            struct error *error)
{
    struct store_commit commit = next_commit(folder, block);
    commit.replaces = count;
    if (!append_to_active(folder, commit, error))
        return false;
    store_file_seal(&folder->active);
    return true;
}

bool store_folder_notice_changes(struct store_folder *folder, struct error *error)
{
    if (!store_dir_check_in_place(&folder->dir, ".", folder->dir.fd, error))
        return false;
    struct store_catalog *catalog = &folder->catalog;
    int64_t now = clock_steady();
    for (size_t i = 0; i < catalog->count; i++)
        catalog->entries[i].is_busy &= now < catalog->entries[i].next_rewrite;
    add_up_size(folder);
    uint32_t first = store_catalog_last_number(catalog, true);
    /* An import has finished with a file before it makes the next, so look for that first. */
    for (uint32_t number = first;; number++) {
        bool is_last = store_file_size(&folder->dir, number + 1) < 0;
        if (number != STORE_IMPORTED) {
            struct store_entry *entry = store_catalog_add(catalog, number);
            if (MAX(store_file_size(&folder->dir, number), 0) != entry->span.size &&
                !refresh(folder, entry, error))
                return false;
            entry->is_closed = !is_last;
        }
        if (is_last)
            return number == first || save_catalog(folder, error);
    }
}

bool store_folder_replace(struct store_folder *folder, struct store_file *draft,
                          struct error *error)
{
    if (!store_file_publish(draft, &folder->dir, error)) {
        store_file_drop(draft, &folder->dir);
        return false;
    }
    /* The stored catalog is left as it is, since it still covers the file. */
    describe(folder, store_catalog_find(&folder->catalog, draft->number), draft);
    if (store_folder_is_active(folder, draft->number)) {
        store_file_close(&folder->active);
        folder->active = *draft;
        *draft = STORE_FILE_NONE;
    }
    store_file_close(draft);
    return true;
}

bool store_folder_delete(struct store_folder *folder, uint32_t number, struct error *error)
{
    /* The position and the next id must be in another file first. On a full disk they can only be
     * put there afterwards, and a crash in between leaves the sink to go by its cursor. */
    bool is_newest =
        !(number & STORE_IMPORTED) &&
        store_catalog_find(&folder->catalog, number)->sequence == folder->progress.sequence;
    if (is_newest || store_folder_is_active(folder, number)) {
        close_active(folder);
        if (start_file(folder, next_commit(folder, (struct slice){0}), error))
            is_newest = false;
        else if (!files_disk_is_full(error))
            return false;
    }
    /* The catalog goes first, or the file would seem to be missing. A crash after that leaves a
     * file that the next start finds by its name. */
    store_catalog_remove(&folder->catalog, number);
    return save_catalog(folder, error) &&
           store_dir_remove(&folder->dir, store_file_name(number).text, error) &&
           (!is_newest || start_file(folder, next_commit(folder, (struct slice){0}), error));
}

bool store_folder_give_up(struct store_folder *folder, struct store_entry *entry,
                          const struct error *cause, struct error *error)
{
    if (!entry->is_damaged)
        diag(DIAG_WARNING, "%s/%s: %s; only the records of that block are lost", folder->dir.path,
             store_file_name(entry->number).text, cause->text);
    entry->is_damaged = true;
    entry->is_untidy = false;
    if (store_folder_is_active(folder, entry->number))
        close_active(folder);
    return save_catalog(folder, error);
}
