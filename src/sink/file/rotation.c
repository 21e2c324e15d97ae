#include "sink/file/rotation.h"

#include <errno.h>
#include <stdlib.h>

#include "base/diag.h"
#include "base/files.h"
#include "sink/reserved_paths.h"

#define RETRY_INTERVAL MINUTE

/* With keep-size alone, a file is rotated at this fraction of it. */
enum { FILES_IN_KEEP_SIZE = 8 };

enum { DELETIONS_AT_A_TIME = 256 };

static int64_t earlier(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static bool does_anything(const struct rotation_settings *settings)
{
    return settings->size || settings->every || settings->retention.keep;
}

/* Compression and retention work on whole files, so they bring a rotation if none is set. */
static struct rotation_settings with_implied_rotation(struct rotation_settings settings,
                                                      bool is_dated)
{
    const struct retention *retention = &settings.retention;
    if (!settings.size && !settings.every) {
        if (settings.compression != COMPRESSION_NONE || (retention->keep && !is_dated))
            settings.every = retention->keep ? earlier(retention->keep, DAY) : DAY;
    }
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
    if (!rotation->settings.every)
        rotation->period = (struct period){INT64_MIN, NEVER};
    return archive_open(&rotation->archive, set, rotated, settings->compression, error);
}

void rotation_close(struct rotation *rotation)
{
    archive_close(&rotation->archive);
}

/* Live files, oldest first. */
struct file_list {
    struct log_file **items;
    size_t count;
};

static int by_age(const void *left, const void *right)
{
    const struct log_file *a = *(struct log_file *const *)left;
    const struct log_file *b = *(struct log_file *const *)right;
    return (a->last_received > b->last_received) - (a->last_received < b->last_received);
}

/* A template's file stops being so when another sink is given its path. */
static bool is_own(const struct log_file *file)
{
    return file->is_permanent || !reserved_paths_include(file->path);
}

/* Those that hold something, were last written before `time`, and may be rotated now. */
static struct file_list list_files(const struct file_set *set, int64_t time)
{
    struct file_list list = {memory_resize(NULL, set->files.count, sizeof(struct log_file *)), 0};
    int64_t now = clock_steady();
    for (struct log_file *file = file_set_next(set, NULL); file; file = file_set_next(set, file)) {
        if (file->length && !file->surplus && file->last_received < time &&
            file->rotate_after <= now && is_own(file))
            list.items[list.count++] = file;
    }
    qsort(list.items, list.count, sizeof(struct log_file *), by_age);
    return list;
}

/* Returns whether the file now has that name. One that cannot be moved is written on as it is. */
static bool move_aside(struct file_set *set, struct log_file *file, const char *name)
{
    static struct diag_limit limit;
    struct stat status;
    bool found = log_folder_stat(set->folder, file->path, &status);
    bool is_ours = found ? status.st_ino == file->inode : errno != ENOENT;
    bool moved = is_ours && log_folder_rename(set->folder, file->path, name);
    if (moved || !is_ours) {
        file_set_detach(set, file);
        return moved;
    }
    struct error error;
    files_explain(&error, "rotate", file->path);
    diag_limited(&limit, DIAG_WARNING, "%s", error.text);
    file->rotate_after = clock_steady() + RETRY_INTERVAL;
    return false;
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
        done = file_set_settle(set, file, position, error);
        file_set_note(set, (struct fact){.path = slice_from_text(names[i]),
                                         .last_received = file->last_received,
                                         .kind = FACT_ROTATED});
    }
    done = done && file_set_flush(set, error);

    for (size_t i = 0; i < files.count; i++) {
        if (done && !move_aside(set, files.items[i], names[i])) {
            file_set_note(set, (struct fact){.path = slice_from_text(names[i]), .kind = FACT_GONE});
            free(names[i]);
            names[i] = NULL;
        }
    }
    /* After all the renames, so that only the first sync in a folder has work to do. */
    for (size_t i = 0; i < files.count; i++) {
        done = done && (!names[i] || log_folder_sync_names(set->folder, names[i], error));
        if (done && names[i])
            archive_add(&rotation->archive, names[i], files.items[i]->last_received);
        else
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

bool rotation_enter_period(struct rotation *rotation, int64_t time, uint64_t position,
                           struct error *error)
{
    rotation->period = period_around(time, rotation->settings.every, rotation->zone);
    if (!file_set_flush(rotation->set, error))
        return false;
    struct file_list files = list_files(rotation->set, rotation->period.start);
    bool done = rotate_many(rotation, files, position, error);
    free(files.items);
    return done;
}

static uint64_t live_size(const struct file_set *set)
{
    uint64_t size = 0;
    for (struct log_file *file = file_set_next(set, NULL); file; file = file_set_next(set, file))
        size += is_own(file) ? file->length : 0;
    return size;
}

static bool must_go(const struct retention *retention, int64_t last_received, uint64_t total,
                    int64_t now)
{
    return (retention->keep && last_received <= now - retention->keep) ||
           (retention->keep_size && total > retention->keep_size);
}

/* Of the live files, keeps in the list those that must go, taking the rotated ones in their turn.
 * Returns the time of the oldest that stays, or NEVER. */
static int64_t choose_live_victims(const struct rotation *rotation, struct file_list *live,
                                   int64_t now)
{
    const struct rotated_file *rotated = TAILQ_FIRST(&rotation->archive.files);
    uint64_t total = rotation->archive.size + live_size(rotation->set);
    size_t candidates = live->count;
    live->count = 0;
    for (size_t i = 0; i < candidates; i++) {
        struct log_file *file = live->items[i];
        if (file->adopted)
            continue;
        int64_t time = archive_time_for(&rotation->archive, file);
        for (; rotated && rotated->last_received <= time; rotated = TAILQ_NEXT(rotated, link))
            total -= rotated->size;
        if (!must_go(&rotation->settings.retention, file->last_received, total, now))
            return file->last_received;
        live->items[live->count++] = file;
        total -= file->length;
    }
    return NEVER;
}

/* A live file goes by way of a rotation, so that only rotated files are ever deleted. */
static bool apply_retention(struct rotation *rotation, int64_t now, uint64_t position,
                            struct error *error)
{
    const struct retention *retention = &rotation->settings.retention;
    struct archive *archive = &rotation->archive;
    struct file_list live = list_files(rotation->set, NEVER);
    int64_t oldest = choose_live_victims(rotation, &live, now);
    bool done = rotate_many(rotation, live, position, error);
    free(live.items);

    uint64_t live_total = live_size(rotation->set);
    const struct rotated_file *next = NULL;
    unsigned deletions = 0;
    while (done && (next = TAILQ_FIRST(&archive->files)) && deletions < DELETIONS_AT_A_TIME &&
           must_go(retention, next->last_received, live_total + archive->size, now)) {
        archive_delete_oldest(archive);
        deletions++;
    }

    oldest = earlier(oldest, next ? next->last_received : NEVER);
    rotation->review_due = retention->keep && oldest != NEVER ? oldest + retention->keep : NEVER;
    if (deletions == DELETIONS_AT_A_TIME)
        rotation->review_due = now;
    /* With nothing to expire yet, the first line written changes that. */
    uint64_t total = live_total + archive->size;
    uint64_t slack = retention->keep && oldest == NEVER ? 0
                     : !retention->keep_size            ? UINT64_MAX - rotation->set->written
                     : total < retention->keep_size     ? retention->keep_size - total
                                                        : 0;
    rotation->review_written = rotation->set->written + slack;
    return done;
}

static bool review_if_due(struct rotation *rotation, int64_t now, uint64_t position,
                          struct error *error)
{
    const struct retention *retention = &rotation->settings.retention;
    if (!retention->keep && !retention->keep_size)
        rotation->review_due = NEVER;
    else if (now >= rotation->review_due || rotation->set->written > rotation->review_written)
        return apply_retention(rotation, now, position, error);
    return true;
}

bool rotation_rotate(struct rotation *rotation, struct log_file *file, uint64_t position,
                     struct error *error)
{
    return file_set_flush(rotation->set, error) &&
           rotate_files(rotation, (struct file_list){&file, 1}, position, error) &&
           review_if_due(rotation, clock_wall(), position, error);
}

/* Frees what is known of paths with no file, and of past days' files that nothing will happen to.
 */
static void forget_files(struct rotation *rotation, int64_t now)
{
    struct file_set *set = rotation->set;
    bool drops_past_days = rotation->is_dated && !does_anything(&rotation->settings);
    for (struct log_file *file = file_set_next(set, NULL), *next; file; file = next) {
        next = file_set_next(set, file);
        bool gone = file->inode == 0;
        if ((gone || (drops_past_days && file->last_received < now - 2 * DAY)) &&
            !file->is_permanent && !file->blocked && file_set_is_at_rest(set, file))
            file_set_remove(set, file, gone);
    }
    rotation->forget_due = now + MINUTE;
}

static int64_t after(int64_t now, int64_t delay)
{
    return delay == NEVER ? NEVER : now + delay;
}

bool rotation_maintain(struct rotation *rotation, struct sink_moment moment, int64_t *due,
                       struct error *error)
{
    /* Behind the newest record, it is the records' own times that end a period. */
    if (moment.caught_up && moment.now >= rotation->period.end &&
        !rotation_enter_period(rotation, moment.now, moment.position, error))
        return false;
    archive_tend(&rotation->archive);
    if (!review_if_due(rotation, moment.now, moment.position, error))
        return false;
    if (moment.now >= rotation->forget_due)
        forget_files(rotation, moment.now);

    int64_t period_due =
        rotation->period.end > moment.now ? rotation->period.end : moment.now + SECOND;
    *due = earlier(earlier(period_due, rotation->review_due),
                   after(moment.now, earlier(archive_tend(&rotation->archive),
                                             file_set_close_idle(rotation->set))));
    return file_set_flush(rotation->set, error);
}
