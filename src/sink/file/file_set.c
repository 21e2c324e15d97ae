#include "sink/file/file_set.h"

#include <assert.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/memory.h"

/* Lines are buffered until each file would get WORTHWHILE_WRITE on average. The total for all
 * files is kept between LEAST_PENDING and MOST_PENDING. */
#define WORTHWHILE_WRITE (64 * KIB)
#define LEAST_PENDING (384 * KIB)
#define MOST_PENDING (6 * MIB)

/* Files keep their buffers from one write to the next. Past this much for all together, those that
 * were written longest ago give theirs up. */
#define MOST_KEPT (3 * MOST_PENDING)

/* A file's sync takes at least as much work as writing this. Syncing early lets the spool and the
 * page cache use the same memory again. */
#define WORTHWHILE_SYNC (512 * KIB)

enum { FEW_FILES = 4 };

/* So many bytes a second are a flood (see struct checkpoint), unless they are only a short burst.
 */
#define FLOOD_RATE (8 * MIB)
#define LEAST_FLOOD (512 * KIB)

/* A write checks again where its path leads if the last check is older than this. */
#define CHECK_INTERVAL SECOND

#define IDLE_LIMIT MINUTE

/* Well under the time after which a sink that confirms nothing counts as stuck. */
#define LONGEST_CHECKPOINT_INTERVAL (5 * SECOND)

static_assert(offsetof(struct log_file, entry) == 0, "the header casts entries to files");

static bool is_below(const struct log_folder *folder, struct slice path)
{
    size_t prefix = log_folder_prefix_length(folder);
    return path.length > prefix && slice_starts_with(path, slice_from_text(folder->path)) &&
           path.data[prefix - 1] == '/';
}

static struct log_file *find_or_add(struct file_set *set, struct slice name)
{
    struct log_file *file = file_set_find(set, name);
    return file ? file : file_set_add(set, name);
}

static struct log_file *file_at(struct file_set *set, struct slice path)
{
    return find_or_add(set, slice_after(path, log_folder_prefix_length(set->folder)));
}

void file_set_inherit(struct file_set *set, struct ledger_entry entry)
{
    struct log_file *file = file_at(set, entry.path);
    entry.position = file->settled;
    entry.is_blocked = file->blocked;
    log_file_load(file, set->owner, &entry);
    /* This sink will not replay the lines past the known length, so they are accepted as they
     * are. */
    if (file->surplus)
        log_file_accept_size(file, file->length + file->surplus);
    file_set_note(set, log_file_entry(file, file->settled));
}

bool file_set_open(struct file_set *set, const struct owner *owner, struct buffer *rotated,
                   struct error *error)
{
    const struct sink_setup *setup = owner->setup;
    const struct log_folder *folder = owner->folder;
    set->owner = owner;
    set->folder = folder;
    set->link = setup->link;
    set->replaying = true;
    set->appender = appender_new();
    TAILQ_INIT(&set->open);
    STAILQ_INIT(&set->pending);
    LIST_INIT(&set->dirty);

    char *path = memory_printf("%s/%s" LEDGER_SUFFIX, setup->state_dir, setup->name);
    struct ledger_state state = {0};
    set->ledger = ledger_open(path, setup->spool_id, &state, error);
    set->sequence = state.sequence;
    set->is_new = !state.position && !state.sequence;
    struct slice list = buffer_slice(&state.entries);
    for (struct ledger_entry entry; ledger_entry_next(&list, &entry);) {
        if (is_below(folder, entry.path) && entry.kind == LEDGER_ROTATED)
            ledger_entry_append(&entry, rotated);
        else if (is_below(folder, entry.path))
            log_file_load(file_at(set, entry.path), owner, &entry);
    }
    buffer_free(&state.entries);
    free(path);
    if (!set->ledger)
        return false;
    sink_confirm(setup->link, state.position);
    set->checkpointer = checkpointer_start(folder, set->ledger, setup->link, error);
    return set->checkpointer;
}

static void count_memory(struct file_set *set, struct log_file *file)
{
    set->memory -= file->memory;
    file->memory = file->pending.capacity + file->writing.capacity;
    set->memory += file->memory;
}

/* The appender must be idle. */
static void free_buffers(struct file_set *set, struct log_file *file)
{
    if (!file->pending.length)
        buffer_free(&file->pending);
    buffer_free(&file->writing);
    count_memory(set, file);
}

static void close_file(struct file_set *set, struct log_file *file)
{
    struct error reported_by_the_next_flush;
    appender_wait(set->appender, &reported_by_the_next_flush);
    TAILQ_REMOVE(&set->open, file, open_link);
    log_file_close(file);
    free_buffers(set, file);
    descriptors_give_back(DESCRIPTORS_FILES);
}

bool file_set_close(struct file_set *set)
{
    if (!set->owner)
        return false;
    bool is_clean = set->checkpointer;
    checkpointer_stop(set->checkpointer);
    ledger_close(set->ledger);
    while (!TAILQ_EMPTY(&set->open))
        close_file(set, TAILQ_FIRST(&set->open));
    for (struct log_file *file = file_set_next(set, NULL), *next; file; file = next) {
        next = file_set_next(set, file);
        is_clean &= !file->surplus && !file_set_has_unsynced(set, file);
        log_file_free(file);
    }
    appender_free(set->appender);
    name_table_free(&set->files);
    buffer_free(&set->entries);
    return is_clean;
}

struct log_file *file_set_add(struct file_set *set, struct slice name)
{
    char *path = log_folder_path_of(set->folder, name);
    struct log_file *file = log_file_new(set->folder, slice_from_text(path));
    name_table_add(&set->files, &file->entry);
    free(path);
    return file;
}

struct log_file *file_set_hold(struct file_set *set, struct slice name)
{
    struct log_file *file = find_or_add(set, name);
    file->is_permanent = true;
    return file;
}

void file_set_note(struct file_set *set, struct ledger_entry entry)
{
    entry.sequence = ++set->sequence;
    ledger_entry_append(&entry, &set->entries);
}

bool file_set_has_unsynced(const struct file_set *set, const struct log_file *file)
{
    return file->pending.length || log_file_is_unsynced(file, sink_confirmed(set->link));
}

bool file_set_is_at_rest(const struct file_set *set, const struct log_file *file)
{
    return !set->replaying && !file_set_has_unsynced(set, file) &&
           file->settled <= sink_confirmed(set->link);
}

void file_set_remove(struct file_set *set, struct log_file *file, bool gone)
{
    if (gone)
        file_set_note(
            set, (struct ledger_entry){.path = slice_from_text(file->path), .kind = LEDGER_GONE});
    if (file->fd >= 0)
        close_file(set, file);
    set->memory -= file->memory;
    name_table_remove(&set->files, &file->entry);
    log_file_free(file);
}

/* Makes sure that the file is open and is the one at its path. If it is not as the ledger knows it,
 * notes the entry that must be stored before its records from `position` on are written. */
static bool check_file(struct file_set *set, struct log_file *file, uint64_t position,
                       struct error *error)
{
    if (!appender_wait(set->appender, error))
        return false;
    if (file->fd < 0) {
        while (!descriptors_take(DESCRIPTORS_FILES, TAILQ_EMPTY(&set->open)))
            close_file(set, TAILQ_FIRST(&set->open));
        TAILQ_INSERT_TAIL(&set->open, file, open_link);
    }
    enum log_file_state state = log_file_check(file, set->owner, set->checkpointer, set->replaying,
                                               sink_confirmed(set->link), error);
    file->checked = set->now;
    if (state == LOG_FILE_FAILED)
        close_file(set, file);
    if (state == LOG_FILE_CHANGED)
        file_set_note(set, log_file_entry(file, position));
    return state != LOG_FILE_FAILED;
}

bool file_set_lock(struct file_set *set, struct log_file *file, struct error *error)
{
    return file->fd >= 0 || check_file(set, file, file->settled, error);
}

bool file_set_ready(struct file_set *set, struct log_file *file, const struct record *record,
                    struct error *error)
{
    if (set->pending_files == 0)
        set->now = clock_steady();
    /* A file that was closed only to free a descriptor is opened when its lines are written. */
    bool is_known =
        file->fd >= 0 || (file->edition && file->inode && !file->surplus && !file->is_changed);
    if ((!is_known || file->moved_to || set->now - file->checked >= CHECK_INTERVAL) &&
        !check_file(set, file, record->position, error))
        return false;
    if (file->length == 0)
        file->received = (struct time_range){record->received, record->received};
    file->order = file_set_next_order(set);
    file->pending_from = record->position;
    STAILQ_INSERT_TAIL(&set->pending, file, pending_link);
    set->pending_files++;
    return true;
}

static bool store_entries(struct file_set *set, struct error *error)
{
    struct slice entries = buffer_slice(&set->entries);
    bool stored = entries.length == 0 || ledger_record(set->ledger, entries, 0, error);
    buffer_free(&set->entries);
    return stored;
}

static bool write_file(struct file_set *set, struct log_file *file, bool in_background,
                       struct error *error)
{
    /* With more files than descriptors, it may have been closed again. */
    if (file->fd < 0 &&
        !(check_file(set, file, file->pending_from, error) && store_entries(set, error)))
        return false;
    set->written += file->pending.length;
    if (in_background) {
        struct buffer lines = file->pending;
        file->pending = file->writing;
        file->pending.length = 0;
        file->writing = lines;
        file->length += lines.length;
        appender_add(set->appender, file->fd, file->path, buffer_slice(&lines));
    } else if (!log_file_write(file, error)) {
        return false;
    }
    TAILQ_REMOVE(&set->open, file, open_link);
    TAILQ_INSERT_TAIL(&set->open, file, open_link);
    if (!file->dirty)
        LIST_INSERT_HEAD(&set->dirty, file, dirty_link);
    set->dirty_files += !file->dirty;
    file->dirty = true;
    count_memory(set, file);
    return true;
}

static bool write_pending(struct file_set *set, bool in_background, struct error *error)
{
    /* First every entry, with one sync for all. Had a line gone first, a crash could leave it in a
     * file of which the ledger knows nothing, and it would be written twice. */
    bool done = appender_wait(set->appender, error) && store_entries(set, error);
    for (struct log_file *file = TAILQ_FIRST(&set->open); file && set->memory > MOST_KEPT;
         file = TAILQ_NEXT(file, open_link))
        free_buffers(set, file);
    for (struct log_file *file = STAILQ_FIRST(&set->pending); done && file;
         file = STAILQ_NEXT(file, pending_link))
        done = file->pending.length == 0 || write_file(set, file, in_background, error);
    STAILQ_INIT(&set->pending);
    set->pending_bytes = set->pending_files = 0;
    return done && (!in_background || appender_start_round(set->appender, error));
}

bool file_set_flush(struct file_set *set, struct error *error)
{
    return write_pending(set, false, error);
}

static bool needs_only_appends(const struct file_set *set)
{
    for (const struct log_file *file = STAILQ_FIRST(&set->pending); file;
         file = STAILQ_NEXT(file, pending_link)) {
        if (file->fd < 0 || file->surplus)
            return false;
    }
    return true;
}

bool file_set_count_line(struct file_set *set, size_t length, struct error *error)
{
    set->pending_bytes += length;
    if (set->pending_bytes < LEAST_PENDING ||
        (set->pending_bytes < MOST_PENDING &&
         set->pending_bytes < set->pending_files * WORTHWHILE_WRITE))
        return true;
    /* A huge line is written at once, so that the next is not held beside it. */
    return write_pending(set, length < LEAST_PENDING && needs_only_appends(set), error);
}

static void mark_clean(struct file_set *set, struct log_file *file)
{
    if (file->dirty)
        LIST_REMOVE(file, dirty_link);
    set->dirty_files -= file->dirty;
    file->dirty = false;
}

bool file_set_settle(struct file_set *set, struct log_file *file, uint64_t position,
                     struct error *error)
{
    if (!appender_wait(set->appender, error) ||
        (log_file_is_unsynced(file, sink_confirmed(set->link)) &&
         !log_file_sync(file, set->folder, set->checkpointer, error)))
        return false;
    mark_clean(set, file);
    file->checkpoint = 0;
    if (file->settled < position)
        file->settled = position;
    file_set_note(set, log_file_entry(file, file->settled));
    return true;
}

void file_set_detach(struct file_set *set, struct log_file *file)
{
    if (file->fd >= 0)
        close_file(set, file);
    file->inode = file->length = file->surplus = 0;
}

bool file_set_holds_more(const struct file_set *set, uint64_t position)
{
    for (struct log_file *file = file_set_next(set, NULL); file; file = file_set_next(set, file)) {
        if (file->surplus || file->settled > position)
            return true;
    }
    return false;
}

bool file_set_end_replay(struct file_set *set, uint64_t position, struct error *error)
{
    if (!file_set_flush(set, error))
        return false;
    set->replaying = false;
    /* What is left over in a file is then taken for a change from outside. The ledger learns of it,
     * or the next replay would take those lines for the new records that look the same. */
    for (struct log_file *file = file_set_next(set, NULL); file; file = file_set_next(set, file)) {
        if (!file->surplus)
            continue;
        log_file_accept_size(file, file->length + file->surplus);
        if (!file_set_settle(set, file, file->blocked ? file->settled : position, error))
            return false;
        if (file->fd >= 0)
            close_file(set, file);
    }
    return store_entries(set, error);
}

bool file_set_checkpoint(struct file_set *set, uint64_t position, bool wait, struct error *error)
{
    int64_t now = clock_steady();
    uint64_t bytes = set->written - set->checkpointed;
    uint64_t passed = (uint64_t)MIN(now - set->checkpointed_at, SECOND);
    struct checkpoint checkpoint = {
        .position = position, .is_flood = bytes >= MAX(LEAST_FLOOD, FLOOD_RATE * passed / SECOND)};
    set->checkpointed_at = now;
    set->checkpointed = set->written;
    while (!LIST_EMPTY(&set->dirty)) {
        struct log_file *file = LIST_FIRST(&set->dirty);
        struct ledger_entry entry = log_file_entry(file, position);
        entry.sequence = ++set->sequence;
        ledger_entry_append(&entry, &checkpoint.entries);
        if (!file->name_is_safe)
            ledger_entry_append(&entry, &checkpoint.new_files);
        file->name_is_safe = true;
        file->checkpoint = position;
        mark_clean(set, file);
    }
    return checkpointer_request(set->checkpointer, checkpoint, wait, error);
}

bool file_set_is_checkpoint_cheap(const struct file_set *set)
{
    return set->dirty_files <= FEW_FILES + (set->written - set->checkpointed) / WORTHWHILE_SYNC;
}

int64_t file_set_checkpoint_interval(const struct file_set *set)
{
    int64_t files = (int64_t)MAX(set->dirty_files, set->pending_files);
    return MIN(SECOND + files * MILLISECOND / 2, LONGEST_CHECKPOINT_INTERVAL);
}

int64_t file_set_close_idle(struct file_set *set)
{
    int64_t now = clock_steady();
    for (struct log_file *oldest; (oldest = TAILQ_FIRST(&set->open)); close_file(set, oldest)) {
        if (now - oldest->checked < IDLE_LIMIT)
            return oldest->checked + IDLE_LIMIT - now;
    }
    return NEVER;
}
