#include "sink/file/file_set.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/memory.h"
#include "sink/file/checkpointer.h"

/* Lines wait until the files would get a worthwhile write each, within these bounds in all. */
#define WORTHWHILE_WRITE (32 * KIB)
#define LEAST_PENDING (128 * KIB)
#define MOST_PENDING (4 * MIB)

/* How stale the knowledge of where a path leads may be at a write. */
#define CHECK_INTERVAL SECOND

/* So that a deleted file gives its space back though nothing more is written to it. */
#define IDLE_LIMIT MINUTE

struct file_set {
    const struct log_folder *folder;
    struct sink_link *link;
    struct ledger *ledger;
    struct checkpointer *checkpointer;
    uint64_t sequence; /* of the newest fact */
    bool replaying;

    struct name_table files;
    TAILQ_HEAD(, log_file) open; /* the one written longest ago first */
    STAILQ_HEAD(, log_file) pending;
    SLIST_HEAD(, log_file) dirty;
    size_t pending_bytes;
    size_t pending_files;
    size_t line_start;
};

static struct log_file *add_file(struct file_set *set, const struct fact *fact)
{
    struct log_file *file = log_file_new(set->folder, fact);
    name_table_add(&set->files, &file->entry);
    return file;
}

static bool is_below(const struct log_folder *folder, struct slice path)
{
    size_t prefix = log_folder_prefix_length(folder);
    return path.length > prefix && slice_starts_with(path, slice_from_text(folder->path)) &&
           path.data[prefix - 1] == '/';
}

static bool load_ledger(struct file_set *set, const struct sink_setup *setup, struct error *error)
{
    char *path = memory_printf("%s/%s.ledger", setup->state_dir, setup->name);
    uint64_t position = 0;
    struct buffer facts = {0};
    set->ledger = ledger_open(path, setup->spool_id, &position, &facts, error);
    struct slice list = buffer_slice(&facts);
    for (struct fact fact; fact_next(&list, &fact);) {
        if (is_below(set->folder, fact.path))
            add_file(set, &fact);
        if (fact.sequence > set->sequence)
            set->sequence = fact.sequence;
    }
    if (set->ledger)
        sink_confirm(setup->link, position);
    buffer_free(&facts);
    free(path);
    return set->ledger;
}

struct file_set *file_set_open(const struct sink_setup *setup, const struct log_folder *folder,
                               struct error *error)
{
    struct file_set *set = memory_zeroed(sizeof *set);
    set->folder = folder;
    set->link = setup->link;
    set->replaying = true;
    TAILQ_INIT(&set->open);
    STAILQ_INIT(&set->pending);
    SLIST_INIT(&set->dirty);
    if (load_ledger(set, setup, error))
        set->checkpointer = checkpointer_start(folder, set->ledger, setup->link, error);
    if (set->checkpointer)
        return set;
    file_set_close(set);
    return NULL;
}

static void close_file(struct file_set *set, struct log_file *file)
{
    TAILQ_REMOVE(&set->open, file, open_link);
    log_file_close(file);
    descriptors_give_back(DESCRIPTORS_FILES);
}

void file_set_close(struct file_set *set)
{
    if (!set)
        return;
    checkpointer_stop(set->checkpointer);
    ledger_close(set->ledger);
    while (!TAILQ_EMPTY(&set->open))
        close_file(set, TAILQ_FIRST(&set->open));
    for (struct name_entry *entry = name_table_next(&set->files, NULL), *next; entry;
         entry = next) {
        next = name_table_next(&set->files, entry);
        log_file_free(CONTAINER_OF(entry, struct log_file, entry));
    }
    name_table_free(&set->files);
    free(set);
}

struct log_file *file_set_find(struct file_set *set, struct slice name)
{
    struct name_entry *entry = name_table_find(&set->files, name);
    if (entry)
        return CONTAINER_OF(entry, struct log_file, entry);
    char *path = log_folder_path_of(set->folder, name);
    struct log_file *file = add_file(set, &(struct fact){.path = slice_from_text(path)});
    free(path);
    return file;
}

struct buffer *file_set_begin_line(struct file_set *set, struct log_file *file, uint64_t position)
{
    if (position < file->settled)
        return NULL;
    if (file->pending.length == 0) {
        file->pending_from = position;
        STAILQ_INSERT_TAIL(&set->pending, file, pending_link);
        set->pending_files++;
    }
    set->line_start = file->pending.length;
    return &file->pending;
}

bool file_set_end_line(struct file_set *set, struct log_file *file, struct error *error)
{
    set->pending_bytes += file->pending.length - set->line_start;
    if (set->pending_bytes < LEAST_PENDING ||
        (set->pending_bytes < MOST_PENDING &&
         set->pending_bytes < set->pending_files * WORTHWHILE_WRITE))
        return true;
    return file_set_flush(set, error);
}

/* Makes sure that the file is open and is the one at its path. If it is not as the ledger knows it,
 * adds the fact that must be stored before it is written. */
static bool make_ready(struct file_set *set, struct log_file *file, int64_t now,
                       struct buffer *facts, struct error *error)
{
    bool was_open = file->fd >= 0;
    if (was_open && now - file->checked < CHECK_INTERVAL)
        return true;
    if (!was_open) {
        while (!descriptors_take(DESCRIPTORS_FILES, TAILQ_EMPTY(&set->open)))
            close_file(set, TAILQ_FIRST(&set->open));
        TAILQ_INSERT_TAIL(&set->open, file, open_link);
    }
    enum log_file_state state =
        log_file_check(file, set->folder, set->replaying, sink_confirmed(set->link), error);
    file->checked = now;
    if (state == LOG_FILE_FAILED)
        close_file(set, file);
    if (state == LOG_FILE_CHANGED) {
        struct fact fact = log_file_fact(file, ++set->sequence, file->pending_from);
        fact_append(&fact, facts);
    }
    return state != LOG_FILE_FAILED;
}

static bool store_facts(struct file_set *set, struct buffer *facts, struct error *error)
{
    bool stored = facts->length == 0 || ledger_record(set->ledger, buffer_slice(facts), 0, error);
    facts->length = 0;
    return stored;
}

static bool write_file(struct file_set *set, struct log_file *file, struct error *error)
{
    if (!log_file_write(file, error))
        return false;
    TAILQ_REMOVE(&set->open, file, open_link);
    TAILQ_INSERT_TAIL(&set->open, file, open_link);
    if (!file->dirty)
        SLIST_INSERT_HEAD(&set->dirty, file, dirty_link);
    file->dirty = true;
    /* Each file keeps no more than its share of memory. */
    if (file->pending.capacity > 2 * MOST_PENDING / set->files.count)
        buffer_free(&file->pending);
    return true;
}

bool file_set_flush(struct file_set *set, struct error *error)
{
    int64_t now = clock_steady();
    struct buffer facts = {0};
    bool done = true;

    /* First every fact, so that one sync serves them all. Had a line gone first, a crash could
     * leave it in a file of which the ledger knows nothing, and it would be written twice. */
    for (struct log_file *file = STAILQ_FIRST(&set->pending); done && file;
         file = STAILQ_NEXT(file, pending_link))
        done = make_ready(set, file, now, &facts, error);

    /* With more files than descriptors, some have been closed again meanwhile. */
    for (struct log_file *file = STAILQ_FIRST(&set->pending); done && file;
         file = STAILQ_NEXT(file, pending_link))
        done = make_ready(set, file, now, &facts, error) && store_facts(set, &facts, error) &&
               write_file(set, file, error);

    buffer_free(&facts);
    STAILQ_INIT(&set->pending);
    set->pending_bytes = set->pending_files = 0;
    return done;
}

bool file_set_end_replay(struct file_set *set, struct error *error)
{
    if (!file_set_flush(set, error))
        return false;
    set->replaying = false;
    /* What is left over in them is then taken for a change from outside. */
    for (struct log_file *file = TAILQ_FIRST(&set->open); file; file = TAILQ_NEXT(file, open_link))
        file->checked -= CHECK_INTERVAL;
    return true;
}

bool file_set_checkpoint(struct file_set *set, uint64_t position, bool wait, struct error *error)
{
    struct buffer facts = {0};
    struct buffer new_files = {0};
    while (!SLIST_EMPTY(&set->dirty)) {
        struct log_file *file = SLIST_FIRST(&set->dirty);
        SLIST_REMOVE_HEAD(&set->dirty, dirty_link);
        struct fact fact = log_file_fact(file, ++set->sequence, position);
        fact_append(&fact, &facts);
        if (!file->name_is_safe)
            fact_append(&fact, &new_files);
        file->name_is_safe = true;
        file->checkpoint = position;
        file->dirty = false;
    }
    bool asked = checkpointer_request(set->checkpointer, buffer_slice(&facts),
                                      buffer_slice(&new_files), position, wait, error);
    buffer_free(&new_files);
    buffer_free(&facts);

    int64_t stale = clock_steady() - IDLE_LIMIT;
    while (!TAILQ_EMPTY(&set->open) && TAILQ_FIRST(&set->open)->checked < stale)
        close_file(set, TAILQ_FIRST(&set->open));
    return asked;
}
