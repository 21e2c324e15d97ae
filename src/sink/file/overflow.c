#include "sink/file/overflow.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/loss.h"
#include "base/memory.h"
#include "sink/file/archive.h"
#include "sink/file/period.h"
#include "sink/reserved_paths.h"

#define RETRY_INTERVAL SECOND
#define RECOUNT_INTERVAL (10 * SECOND)

void overflow_start(struct overflow *overflow)
{
    char *name = memory_printf("%s.overflow.log", overflow->sink_name);
    overflow->file = file_set_hold(overflow->set, slice_from_text(name));
    free(name);
}

/* Faults of the machine, which no other file would escape. They stall the sink. */
static bool will_pass(int code)
{
    return code == 0 || code == ENOSPC || code == EDQUOT || code == EIO || code == EMFILE ||
           code == ENFILE || code == ENOMEM || code == ESTALE;
}

/* A sender must not be able to name the sink's own files, nor put a folder in their way. */
static bool is_reserved(const struct overflow *overflow, struct slice name)
{
    return slice_starts_with(name, overflow->file->entry.name) || archive_is_rotated_name(name);
}

static bool check_not_taken(const struct log_file *file, struct error *error)
{
    if (!reserved_paths_include(file->path))
        return true;
    error_set(error, "%s runs into the file of another sink; give each a folder of its own",
              file->path);
    error->code = EEXIST;
    return false;
}

/* Forgets the files that the operator has deleted, which makes room for others. */
static void recount(struct overflow *overflow, const struct record *record)
{
    struct file_set *set = overflow->set;
    struct period today = period_around(record->received, DAY, overflow->zone);
    overflow->counted_until = today.end;
    overflow->uncounted = 0;
    for (struct log_file *file = file_set_next(set, NULL), *next; file; file = next) {
        next = file_set_next(set, file);
        struct stat status;
        if (file == overflow->file || (overflow->is_dated && file->last_received < today.start))
            overflow->uncounted++;
        else if (file_set_is_at_rest(set, file) &&
                 !log_folder_stat(set->folder, file->path, &status))
            file_set_remove(set, file, true);
    }
}

static bool has_room(struct overflow *overflow, const struct record *record)
{
    const struct name_table *files = &overflow->set->files;
    if (files->count < overflow->max_files + overflow->uncounted)
        return true;
    if (clock_steady() >= overflow->recount_due || record->received >= overflow->counted_until) {
        recount(overflow, record);
        overflow->recount_due = clock_steady() + RECOUNT_INTERVAL;
    }
    if (files->count < overflow->max_files + overflow->uncounted)
        return true;
    diag_limited(&overflow->reports, DIAG_WARNING,
                 "sink \"%s\" has %" PRIu64 " files, so records for new ones go to %s; raise "
                 "max-files, or delete some",
                 overflow->sink_name, overflow->max_files, overflow->file->path);
    return false;
}

static bool settle_if_written(struct overflow *overflow, struct log_file *file, uint64_t position,
                              struct error *error)
{
    struct file_set *set = overflow->set;
    return !file_set_has_unsynced(set, file) ||
           (file_set_flush(set, error) && file_set_settle(set, file, position, error));
}

static bool divert(struct overflow *overflow, const struct record *record, struct log_file **chosen,
                   struct error *error)
{
    struct log_file *file = overflow->file;
    *chosen = record->position < file->settled ? NULL : file;
    if (*chosen && !file->surplus)
        loss_add(LOSS_OVERFLOWED, 1);
    return !*chosen || file->pending.length || file_set_ready(overflow->set, file, record, error);
}

static bool try_own_file(struct overflow *overflow, struct log_file *own,
                         const struct record *record, struct log_file **chosen, struct error *error)
{
    struct file_set *set = overflow->set;
    if (own->blocked && clock_steady() - own->checked < RETRY_INTERVAL)
        return divert(overflow, record, chosen, error);
    if (own->blocked && !(settle_if_written(overflow, overflow->file, record->position, error) &&
                          file_set_settle(set, own, record->position, error)))
        return false;

    bool was_blocked = own->blocked;
    own->blocked = !check_not_taken(own, error) || !file_set_ready(set, own, record, error);
    *chosen = own;
    if (!own->blocked)
        return true;
    if (will_pass(error->code))
        return false;
    if (!was_blocked)
        diag_limited(&overflow->reports, DIAG_WARNING, "sink \"%s\" puts some records in %s: %s",
                     overflow->sink_name, overflow->file->path, error->text);
    own->checked = clock_steady();
    return settle_if_written(overflow, own, record->position, error) &&
           divert(overflow, record, chosen, error);
}

bool overflow_choose(struct overflow *overflow, struct slice name, struct log_file *own,
                     const struct record *record, struct log_file **chosen, struct error *error)
{
    if (own && record->position < own->settled) {
        *chosen = NULL;
        return true;
    }
    if (own && own != overflow->file)
        return try_own_file(overflow, own, record, chosen, error);

    const struct log_file *file = overflow->file;
    if (record->position < file->settled || file->surplus > file->pending.length ||
        is_reserved(overflow, name) || !has_room(overflow, record))
        return divert(overflow, record, chosen, error);
    return settle_if_written(overflow, overflow->file, record->position, error) &&
           try_own_file(overflow, file_set_add(overflow->set, name), record, chosen, error);
}
