/* Writes each record as a line in the file that its path template names. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/crc32c.h"
#include "base/processor.h"
#include "sink/file/file_settings.h"
#include "sink/file/inheritance.h"
#include "sink/file/overflow.h"
#include "sink/file/rotation.h"
#include "sink/file/special_file.h"
#include "sink/file/writer_turn.h"

struct file_sink {
    struct sink base;
    const struct sink_setup *setup;
    const struct file_settings *settings;
    struct log_folder folder;
    struct owner owner;
    struct file_set files;
    struct rotation rotation;
    struct overflow overflow;
    struct log_file *fixed; /* if the path has no field */
    struct buffer scratch;
};

static void file_close(struct sink *self)
{
    struct file_sink *sink = CONTAINER_OF(self, struct file_sink, base);
    rotation_close(&sink->rotation);
    owner_stop(&sink->owner, file_set_close(&sink->files));
    buffer_free(&sink->scratch);
    free(sink);
}

static bool open_files(struct file_sink *sink, struct error *error)
{
    const struct file_settings *settings = sink->settings;
    struct buffer rotated = {0};
    bool opened = file_set_open(&sink->files, &sink->owner, &rotated, error);
    if (opened)
        inheritance_gather(&sink->files, &rotated);
    opened = opened && rotation_open(&sink->rotation, &settings->rotation, &sink->files,
                                     buffer_slice(&rotated), sink->setup->zone,
                                     path_template_has_date(settings->path), error);
    buffer_free(&rotated);
    return opened;
}

static void hold_permanent_files(struct file_sink *sink)
{
    const struct file_settings *settings = sink->settings;
    const char *name = path_template_fixed_name(settings->path);
    if (name)
        sink->fixed = file_set_hold(&sink->files, slice_from_text(name));
    sink->overflow = (struct overflow){.set = &sink->files,
                                       .path = settings->path,
                                       .sink_name = sink->setup->name,
                                       .max_files = settings->max_files,
                                       .zone = sink->setup->zone,
                                       .is_dated = path_template_has_date(settings->path)};
    overflow_start(&sink->overflow);
}

/* Sets `file` to the one that is ready for the record, or to NULL if the record is stored already.
 */
static inline bool choose_file(struct file_sink *sink, const struct record *record,
                               struct log_file **file, struct error *error)
{
    *file = sink->fixed;
    if (!*file) {
        sink->scratch.length = 0;
        path_template_append(sink->settings->path, record, sink->setup->zone, &sink->scratch);
        *file = file_set_find(&sink->files, buffer_slice(&sink->scratch));
    }
    return (*file && (*file)->pending.length) ||
           overflow_choose(&sink->overflow, buffer_slice(&sink->scratch), *file, record, file,
                           error);
}

static bool pass_position(struct file_sink *sink, uint64_t position, struct error *error)
{
    return !sink->files.replaying || position < sink->setup->fresh ||
           file_set_end_replay(&sink->files, position, error);
}

/* The buffers of many files do not fit in the processor's cache, and it cannot foresee them. */
ALWAYS_INLINE void prefetch_next_line(const struct buffer *lines)
{
    enum { CACHE_LINE = 64, AHEAD = 5 * CACHE_LINE };
    for (size_t at = CACHE_LINE; at <= AHEAD; at += CACHE_LINE)
        __builtin_prefetch(lines->data + MIN(lines->length + at, lines->capacity), 1);
}

static bool file_write(struct sink *self, const struct record *record, struct error *error)
{
    struct file_sink *sink = CONTAINER_OF(self, struct file_sink, base);
    struct rotation *rotation = &sink->rotation;
    if (!pass_position(sink, record->position, error))
        return false;
    if ((record->received >= rotation->period.end || record->received < rotation->period.start) &&
        !rotation_enter_period(rotation, record->received, record->position, error))
        return false;

    /* A line's length is known only once it is made, so one that does not fit is taken back. */
    for (;;) {
        struct log_file *file = NULL;
        if (!choose_file(sink, record, &file, error))
            return false;
        if (!file)
            return true;
        size_t start = file->pending.length;
        sink_append_line(sink->setup->link, record, &file->pending);
        buffer_append_byte(&file->pending, '\n');
        if (!rotation_is_due(rotation, file, start)) {
            rotation_count_time(rotation, file, record->received);
            if (!sink->fixed)
                prefetch_next_line(&file->pending);
            return file_set_count_line(&sink->files, file->pending.length - start, error);
        }
        file->pending.length = start;
        if (!rotation_rotate(rotation, file, record->position, error))
            return false;
    }
}

static bool file_maintain(struct sink *self, struct sink_moment moment, int64_t *due,
                          struct error *error)
{
    struct file_sink *sink = CONTAINER_OF(self, struct file_sink, base);
    if (!pass_position(sink, moment.position, error) ||
        !rotation_maintain(&sink->rotation, moment, due, error))
        return false;
    /* A fixed path is made again for `tail -F`, in case no record follows a rotation. */
    return !sink->fixed || sink->fixed->inode || file_settings_prepare(sink->settings, error);
}

/* Everything before `position` must have been flushed. */
static void update_is_replaying(struct file_sink *sink, uint64_t position)
{
    sink->base.is_replaying =
        position < sink->setup->fresh && file_set_holds_more(&sink->files, position);
}

static bool file_flush(struct sink *self, uint64_t position, struct error *error)
{
    struct file_sink *sink = CONTAINER_OF(self, struct file_sink, base);
    if (!file_set_flush(&sink->files, error))
        return false;
    update_is_replaying(sink, position);
    return true;
}

static bool file_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    struct file_sink *sink = CONTAINER_OF(self, struct file_sink, base);
    return file_set_checkpoint(&sink->files, position, wait, error);
}

static int64_t file_commit_due(struct sink *self, int64_t since, bool frees_segment)
{
    struct file_sink *sink = CONTAINER_OF(self, struct file_sink, base);
    return frees_segment && file_set_is_checkpoint_cheap(&sink->files)
               ? since
               : since + file_set_checkpoint_interval(&sink->files);
}

static const struct sink_ops file_ops = {
    .write = file_write,
    .flush = file_flush,
    .commit = file_commit,
    .commit_due = file_commit_due,
    .maintain = file_maintain,
    .close = file_close,
};

static struct sink *file_open(const struct sink_setup *setup, struct error *error)
{
    const struct file_settings *settings = setup->settings;
    if (special_file_is_named(settings->path))
        return special_file_open(settings->path, settings->format, setup, error);

    struct file_sink *sink = memory_zeroed(sizeof *sink);
    sink->base.ops = &file_ops;
    sink->setup = setup;
    sink->settings = settings;
    sink->folder = file_settings_folder(settings);
    sink_use_format(setup->link, settings->format, (struct format_options){.zone = setup->zone});

    sink->owner = (struct owner){.setup = setup,
                                 .folder = &sink->folder,
                                 .path = path_template_text(settings->path),
                                 .is_exclusive = rotation_is_set(&settings->rotation)};
    if (!owner_start(&sink->owner, error) || !open_files(sink, error)) {
        file_close(&sink->base);
        return NULL;
    }
    hold_permanent_files(sink);
    update_is_replaying(sink, sink_confirmed(setup->link));
    return &sink->base;
}

static void *file_hold_place(const void *untyped, const struct cursor *cursor)
{
    const struct file_settings *settings = untyped;
    /* A FIFO or a device takes no turn, and its reader may be slow. */
    if (special_file_is_named(settings->path))
        return NULL;
    return writer_turn_hold_place(cursor, path_template_folder(settings->path),
                                  crc32c(0, slice_from_text(path_template_text(settings->path))),
                                  rotation_is_set(&settings->rotation));
}

static void file_release_place(void *place)
{
    writer_turn_end(place, UINT64_MAX);
}

const struct sink_type file_sink_type = {
    .name = "file",
    .settings = file_settings,
    .settings_size = sizeof(struct file_settings),
    .replays = true,
    .claim = file_settings_claim,
    .check = file_settings_check,
    .probe = file_settings_probe,
    .prepare = file_settings_prepare,
    .hold_place = file_hold_place,
    .release_place = file_release_place,
    .open = file_open,
};
