#include "sink/file/overflow.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/loss.h"
#include "base/memory.h"
#include "logfile/rotated_name.h"
#include "sink/file/period.h"

#define RETRY_INTERVAL SECOND
#define RECOUNT_INTERVAL (10 * SECOND)

enum { MOST_OVERFLOW_NAMES = 100 };

/* For the caller to free. */
static char *name_of(const struct overflow *overflow, unsigned number)
{
    const char *fixed = path_template_fixed_name(overflow->path);
    const char *stem = fixed ? fixed : overflow->sink_name;
    return number == 1 ? memory_printf("%s.overflow.log", stem)
                       : memory_printf("%s.overflow.%u.log", stem, number);
}

static void use_name(struct overflow *overflow, unsigned number)
{
    char *name = name_of(overflow, number);
    overflow->number = number;
    overflow->file = file_set_hold(overflow->set, slice_from_text(name));
    if (!overflow->file->source)
        overflow->file->source = memory_strdup(name);
    free(name);
}

void overflow_start(struct overflow *overflow)
{
    /* The name last used is the one that a replay must look in. */
    unsigned number = MOST_OVERFLOW_NAMES;
    for (; number > 1; number--) {
        char *name = name_of(overflow, number);
        bool is_known = file_set_find(overflow->set, slice_from_text(name));
        free(name);
        if (is_known)
            break;
    }
    use_name(overflow, number);
}

/* Whether the fault is the machine's, which the overflow file would meet too. Such a fault stalls
 * the sink. */
static bool is_machine_fault(int code)
{
    return code == 0 || code == ENOSPC || code == EDQUOT || code == EIO || code == EMFILE ||
           code == ENFILE || code == ENOMEM || code == ESTALE || code == EBUSY;
}

/* A sender must not be able to name the sink's own files, nor put a folder in their way. */
static bool is_reserved(const struct overflow *overflow, struct slice name)
{
    struct slice stem = slice_from_text(overflow->sink_name);
    return (slice_starts_with(name, stem) &&
            slice_starts_with(slice_after(name, stem.length), SLICE(".overflow."))) ||
           rotated_name_is_in(name);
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
        if (file->is_permanent || (overflow->is_dated && (file->received.last < today.start ||
                                                          file->received.first >= today.end)))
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

static bool ready_overflow_file(struct overflow *overflow, const struct record *record,
                                struct error *error)
{
    while (!overflow->file->pending.length &&
           !file_set_ready(overflow->set, overflow->file, record, error)) {
        bool is_in_the_way = error->code == OWNER_TAKEN || error->code == EISDIR;
        if (!is_in_the_way || overflow->number == MOST_OVERFLOW_NAMES ||
            !settle_if_written(overflow, overflow->file, record->position, error))
            return false;
        use_name(overflow, overflow->number + 1);
    }
    return true;
}

static bool divert(struct overflow *overflow, const struct record *record, struct log_file **chosen,
                   struct error *error)
{
    *chosen = NULL;
    if (record->position < overflow->file->settled)
        return true;
    if (!ready_overflow_file(overflow, record, error))
        return false;
    *chosen = overflow->file;
    if (!overflow->file->surplus)
        loss_add(LOSS_OVERFLOWED, 1);
    return true;
}

static bool may_hold_already(const struct log_file *file, const struct record *record)
{
    return record->position < file->settled || file->surplus > file->pending.length;
}

/* Moves a path's records to the overflow file, or back. The ledger learns of that before any line
 * is written to the other file. */
static bool set_blocked(struct overflow *overflow, struct log_file *own, bool blocked,
                        uint64_t position, struct error *error)
{
    struct file_set *set = overflow->set;
    if (!file_set_flush(set, error) ||
        !settle_if_written(overflow, overflow->file, position, error))
        return false;
    own->blocked = blocked;
    return file_set_settle(set, own, position, error);
}

static bool block(struct overflow *overflow, struct log_file *own, const struct record *record,
                  struct log_file **chosen, struct error *error)
{
    bool is_taken = error->code == OWNER_TAKEN || (error->code == EBUSY && own->blocked);
    if (!is_taken && (is_machine_fault(error->code) || path_template_fixed_name(overflow->path)))
        return false;
    struct error cause = *error;
    bool was_blocked = own->blocked;
    own->checked = clock_steady();
    if ((!was_blocked && !set_blocked(overflow, own, true, record->position, error)) ||
        !divert(overflow, record, chosen, error))
        return false;
    if (!own->is_reported)
        diag_limited(&overflow->reports, DIAG_WARNING, "sink \"%s\" puts some records in %s: %s",
                     overflow->sink_name, overflow->file->path, cause.text);
    own->is_reported = true;
    return true;
}

static bool try_own_file(struct overflow *overflow, struct log_file *own,
                         const struct record *record, struct log_file **chosen, struct error *error)
{
    struct file_set *set = overflow->set;
    if (!own->source) {
        struct buffer source = {0};
        path_template_append_source(overflow->path, record, &source);
        own->source = slice_to_text(slice_head(buffer_slice(&source), NAME_MAX));
        buffer_free(&source);
    }
    if (own->blocked) {
        if (clock_steady() - own->checked < RETRY_INTERVAL ||
            may_hold_already(overflow->file, record))
            return divert(overflow, record, chosen, error);
        if (!file_set_lock(set, own, error))
            return block(overflow, own, record, chosen, error);
        if (!set_blocked(overflow, own, false, record->position, error))
            return false;
        own->is_reported = false;
    }
    *chosen = own;
    return file_set_ready(set, own, record, error) || block(overflow, own, record, chosen, error);
}

bool overflow_choose(struct overflow *overflow, struct slice name, struct log_file *own,
                     const struct record *record, struct log_file **chosen, struct error *error)
{
    if (own && record->position < own->settled) {
        *chosen = NULL;
        return true;
    }
    if (own && (!own->is_permanent || path_template_fixed_name(overflow->path)))
        return try_own_file(overflow, own, record, chosen, error);

    if (may_hold_already(overflow->file, record) || is_reserved(overflow, name) ||
        !has_room(overflow, record))
        return divert(overflow, record, chosen, error);
    return settle_if_written(overflow, overflow->file, record->position, error) &&
           try_own_file(overflow, file_set_add(overflow->set, name), record, chosen, error);
}
