#include "sink/file/rotation.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/diag.h"
#include "base/files.h"

#define RETRY_INTERVAL MINUTE

/* With keep-size alone, a file is rotated at this fraction of it. */
enum { FILES_IN_KEEP_SIZE = 8 };

/* Records whose times of receipt are out of order are never this far apart, unless the clock was
 * set. */
#define LONGEST_DISORDER MINUTE

/* Ages jump when the timeline comes to trust how long the server was stopped. So the files are
 * reviewed for retention at least this often. */
#define LONGEST_REVIEW_INTERVAL MINUTE

#define COMPRESSOR_POLL (5 * MILLISECOND)

/* Compression and retention work on whole files, so they imply a rotation if none is set.
 * Rotation by size is not enough for `keep`, since a quiet host's file may never reach that
 * size. */
static struct rotation_settings with_implied_rotation(struct rotation_settings settings,
                                                      bool is_dated)
{
    const struct retention *retention = &settings.retention;
    if (!settings.every && ((settings.compression != COMPRESSION_NONE && !settings.size) ||
                            (retention->keep && (!is_dated || retention->keep < DAY))))
        settings.every = retention->keep ? MIN(retention->keep, DAY) : DAY;
    if (!settings.size)
        settings.size = retention->keep_size / FILES_IN_KEEP_SIZE;
    return settings;
}

bool rotation_open(struct rotation *rotation, const struct rotation_settings *settings,
                   struct file_set *set, struct slice rotated, const struct zone *zone,
                   bool is_dated, struct error *error)
{
    rotation->settings = with_implied_rotation(*settings, is_dated);
    rotation->set = set;
    rotation->zone = zone;
    rotation->is_dated = is_dated;
    rotation->expiry = (struct expiry){
        .retention = &rotation->settings.retention,
        .set = set,
        .archive = &rotation->archive,
        .alarm = {.sink = set->owner->setup->name, .retention = settings->retention}};
    rotation->horizon = NEVER;
    /* After a failure, the sink does not wait for the compressor before it deletes. The failure
     * may be a full disk, on which the sink would close again before it learnt that nothing can
     * be compressed. */
    rotation->most_pending = set->owner->setup->failures ? 0 : UINT64_MAX;
    rotation->period = (struct period){INT64_MIN, rotation->settings.every ? INT64_MIN : NEVER};
    return archive_open(&rotation->archive, set, rotated, settings->compression, error);
}

void rotation_close(struct rotation *rotation)
{
    retention_alarm_end(&rotation->expiry.alarm);
    archive_close(&rotation->archive);
}

struct file_list {
    struct log_file **items;
    size_t count;
};

/* The live files that hold something, may be rotated now, and are of another period or have at
 * least `size` bytes. */
static struct file_list list_files(const struct rotation *rotation, uint64_t size)
{
    const struct file_set *set = rotation->set;
    struct file_list list = {memory_resize(NULL, set->files.count, sizeof(struct log_file *)), 0};
    for (struct log_file *file = file_set_next(set, NULL); file; file = file_set_next(set, file)) {
        if (file->length && !file->surplus && log_file_may_rotate(file) &&
            (file->length >= size || rotation_is_of_another_period(rotation, file)))
            list.items[list.count++] = file;
    }
    return list;
}

/* Renames a live file to `name`, and returns whether it did. If the rename fails, the sink goes
 * on writing to the file, and tries again later. */
static bool move_aside(struct file_set *set, struct log_file *file, const char *name)
{
    static struct diag_limit limit;
    struct stat status;
    struct error error;
    bool found = log_folder_stat(set->folder, file->path, &status);
    bool is_ours = found ? status.st_ino == file->inode : errno != ENOENT;
    bool is_locked = is_ours && file_set_lock(set, file, &error);
    bool moved = is_locked && (log_folder_rename(set->folder, file->path, name) ||
                               files_explain(&error, "rotate", file->path));
    if (moved || !is_ours || (!is_locked && error.code == OWNER_TAKEN)) {
        file_set_detach(set, file);
        return moved;
    }
    diag_limited(&limit, DIAG_WARNING, "%s", error.text);
    file->rotate_after = clock_steady() + RETRY_INTERVAL;
    return false;
}

static struct ledger_entry rotated_entry(const struct log_file *file, const char *name)
{
    struct ledger_entry entry = log_file_entry(file, 0);
    entry.path = slice_from_text(name);
    entry.inode = entry.length = 0;
    entry.kind = LEDGER_ROTATED;
    return entry;
}

static bool rotate_files(struct rotation *rotation, struct file_list files, uint64_t position,
                         struct error *error)
{
    struct file_set *set = rotation->set;
    char **names = memory_zeroed(files.count * sizeof *names);
    bool done = true;

    /* The ledger first learns that each file's records are safe, and the name it will have. After a
     * crash, a replay skips those records whichever name holds them, and a name with no file is
     * forgotten. */
    for (size_t i = 0; done && i < files.count; i++) {
        struct log_file *file = files.items[i];
        names[i] = archive_name_for(&rotation->archive, file);
        /* The records of a blocked path are in the overflow file, and may not be safe. */
        done = file_set_settle(set, file, file->blocked ? file->settled : position, error);
        file_set_note(set, rotated_entry(file, names[i]));
    }
    done = done && file_set_flush(set, error);

    for (size_t i = 0; i < files.count; i++) {
        if (done && !move_aside(set, files.items[i], names[i])) {
            file_set_note(
                set, (struct ledger_entry){.path = slice_from_text(names[i]), .kind = LEDGER_GONE});
            free(names[i]);
            names[i] = NULL;
        }
    }
    /* Folders are synced after all the renames, so that only the first sync in each has work to
     * do. */
    for (size_t i = 0; i < files.count; i++) {
        done = done && (!names[i] || log_folder_sync_names(set->folder, names[i], error));
        if (done && names[i]) {
            struct ledger_entry entry = rotated_entry(files.items[i], names[i]);
            archive_add(&rotation->archive, &entry);
        }
        free(names[i]);
    }
    free(names);
    return done;
}

/* One checkpoint syncs many files far sooner than they would be synced one by one. */
static bool rotate_many(struct rotation *rotation, struct file_list files, uint64_t position,
                        struct error *error)
{
    return files.count == 0 || (file_set_checkpoint(rotation->set, position, true, error) &&
                                rotate_files(rotation, files, position, error));
}

static bool rotate_from_size(struct rotation *rotation, uint64_t size, uint64_t position,
                             struct error *error)
{
    struct file_list files = list_files(rotation, size);
    bool done = rotate_many(rotation, files, position, error);
    free(files.items);
    return done;
}

static bool is_clock_set_back(const struct rotation *rotation, int64_t now)
{
    return now + LONGEST_DISORDER < rotation->period.start;
}

bool rotation_enter_period(struct rotation *rotation, int64_t time, uint64_t position,
                           struct error *error)
{
    if (time < rotation->period.start && !is_clock_set_back(rotation, clock_wall()))
        return true;
    rotation->period = period_around(time, rotation->settings.every, rotation->zone);
    rotation->horizon = rotation->period.end + LONGEST_DISORDER;
    return file_set_flush(rotation->set, error) &&
           rotate_from_size(rotation, UINT64_MAX, position, error);
}

static uint64_t live_size(const struct file_set *set)
{
    uint64_t size = 0;
    for (struct log_file *file = file_set_next(set, NULL); file; file = file_set_next(set, file))
        size += file->length;
    return size;
}

/* Files that await compression do not count against keep-size, since they are about to shrink.
 * So while the sink is over keep-size, it writes no faster than the compressor works, and
 * further records wait in the spool. */
static bool compress_before_deleting(struct rotation *rotation, uint64_t position,
                                     struct error *error)
{
    struct archive *archive = &rotation->archive;
    const struct file_set *set = rotation->set;
    uint64_t limit = rotation->settings.retention.keep_size;
    uint64_t live = live_size(set);
    archive_tend(archive);
    if (live + archive->size - archive->pending > limit && live > limit / 4) {
        if (!rotate_from_size(rotation, live / set->files.count, position, error))
            return false;
        live = live_size(set);
    }
    uint64_t allowed = MIN(rotation->most_pending, archive->pending);
    rotation->most_pending = MAX(allowed, limit / FILES_IN_KEEP_SIZE);
    allowed = allowed ? rotation->most_pending : 0;
    while (live + archive->size > limit && archive->pending > allowed &&
           (sink_wait(set->owner->setup->link, -1, 0, COMPRESSOR_POLL) || errno == ETIMEDOUT))
        archive_tend(archive);
    return true;
}

static void plan_review(struct rotation *rotation, int64_t next_expiry)
{
    const struct retention *retention = &rotation->settings.retention;
    uint64_t total = live_size(rotation->set) + rotation->archive.size;
    bool is_over = retention->keep_size && total > retention->keep_size;
    if (is_over && rotation->archive.pending)
        next_expiry = MIN(next_expiry, ARCHIVE_POLL_INTERVAL);
    /* A file that is begun after this review cannot expire sooner than `keep` from now. */
    if (retention->keep)
        next_expiry = MIN(next_expiry, retention->keep);
    rotation->review_due = clock_steady() + MIN(next_expiry, LONGEST_REVIEW_INTERVAL);
    rotation->review_written =
        !retention->keep_size
            ? UINT64_MAX
            : rotation->set->written + (is_over ? 0 : retention->keep_size - total);
}

/* An expired live file is rotated first, so that only rotated files are ever deleted. */
static bool apply_retention(struct rotation *rotation, uint64_t position, struct error *error)
{
    if (rotation->settings.retention.keep_size &&
        rotation->settings.compression != COMPRESSION_NONE &&
        !compress_before_deleting(rotation, position, error))
        return false;
    struct expired_files expired;
    expiry_choose(&rotation->expiry, &expired);
    if (expired.live_count) {
        if (!rotate_many(rotation, (struct file_list){expired.live, expired.live_count}, position,
                         error))
            return false;
        expiry_choose(&rotation->expiry, &expired);
    }
    for (size_t i = 0; i < expired.rotated_count; i++)
        archive_delete(&rotation->archive, expired.rotated[i]);
    plan_review(rotation, expired.live_count ? 0 : expired.next);
    return true;
}

static bool review_if_due(struct rotation *rotation, uint64_t position, struct error *error)
{
    const struct retention *retention = &rotation->settings.retention;
    if (!retention->keep && !retention->keep_size)
        rotation->review_due = NEVER;
    else if (clock_steady() >= rotation->review_due ||
             rotation->set->written > rotation->review_written)
        return apply_retention(rotation, position, error);
    return true;
}

bool rotation_rotate(struct rotation *rotation, struct log_file *file, uint64_t position,
                     struct error *error)
{
    return file_set_flush(rotation->set, error) &&
           rotate_files(rotation, (struct file_list){&file, 1}, position, error) &&
           review_if_due(rotation, position, error);
}

/* Removes from the set the paths that have no file. If the path has {date} and nothing is
 * rotated or deleted, also removes the files of past days. */
static void forget_files(struct rotation *rotation)
{
    struct file_set *set = rotation->set;
    struct timeline *timeline = set->owner->setup->timeline;
    bool drops_past_days = rotation->is_dated && !rotation_is_set(&rotation->settings);
    for (struct log_file *file = file_set_next(set, NULL), *next; file; file = next) {
        next = file_set_next(set, file);
        bool gone = file->inode == 0;
        if ((gone || (drops_past_days && timeline_age(timeline, file->received.first,
                                                      file->received.last) > 2 * DAY)) &&
            !file->is_permanent && !file->blocked && file_set_is_at_rest(set, file))
            file_set_remove(set, file, gone);
    }
    rotation->forget_due = clock_steady() + MINUTE;
}

bool rotation_maintain(struct rotation *rotation, struct sink_moment moment, int64_t *due,
                       struct error *error)
{
    /* While the sink has a backlog, the records' own times end a period, and not the clock. */
    bool is_over = moment.now >= rotation->period.end || is_clock_set_back(rotation, moment.now);
    if (moment.caught_up && is_over &&
        !rotation_enter_period(rotation, moment.now, moment.position, error))
        return false;
    archive_tend(&rotation->archive);
    if (!review_if_due(rotation, moment.position, error))
        return false;
    if (clock_steady() >= rotation->forget_due)
        forget_files(rotation);

    int64_t delay = archive_tend(&rotation->archive);
    int64_t idle_delay = file_set_close_idle(rotation->set);
    delay = MIN(delay, idle_delay);
    if (rotation->review_due != NEVER)
        delay = MIN(delay, rotation->review_due - clock_steady());
    if (rotation->settings.every)
        delay =
            MIN(delay, is_over && !moment.caught_up ? SECOND : rotation->period.end - moment.now);
    *due = delay == NEVER ? NEVER : moment.now + delay;
    return file_set_flush(rotation->set, error);
}
