/* Writes each record as a line in the file that its path template names. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "record/format/format.h"
#include "record/format/path_template.h"
#include "sink/file/inheritance.h"
#include "sink/file/overflow.h"
#include "sink/file/rotation.h"
#include "sink/file/special_file.h"

struct file_settings {
    struct path_template *path;
    struct format *format;
    struct file_access access;
    uint64_t max_files;
    struct rotation_settings rotation;
};

static const struct setting file_settings[] = {
    {.key = "path",
     .type = &setting_path_template,
     .offset = offsetof(struct file_settings, path),
     .example = "/var/log/logpond/{host}.log",
     .doc = "The file to write. It may hold fields, such as {host}, and {date}."},
    {.key = "format",
     .type = &setting_format,
     .offset = offsetof(struct file_settings, format),
     .initial = "text",
     .doc = "How each record is written."},
    FILE_ACCESS_SETTINGS(offsetof(struct file_settings, access)),
    {.key = "max-files",
     .type = &setting_number,
     .offset = offsetof(struct file_settings, max_files),
     .initial = "10000",
     .min = 1,
     .max = UINT32_MAX,
     .doc = "Most files that a template makes. Records for more go to SINK.overflow.log."},
    {.key = "rotate-size",
     .type = &setting_size,
     .offset = offsetof(struct file_settings, rotation.size),
     .min = 256,
     .doc = "Start a new file before one grows larger than this."},
    {.key = "rotate-every",
     .type = &setting_duration,
     .offset = offsetof(struct file_settings, rotation.every),
     .min = SECOND,
     .doc = "Start new files at this interval. Days begin at local midnight."},
    {.key = "compress",
     .type = &setting_choice,
     .offset = offsetof(struct file_settings, rotation.compression),
     .initial = "none",
     .choices = compression_names,
     .doc = "How rotated files are compressed."},
    RETENTION_KEEP_SETTING(offsetof(struct file_settings, rotation.retention)),
    RETENTION_SIZE_SETTING(offsetof(struct file_settings, rotation.retention)),
    {0},
};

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

static struct log_folder folder_of(const struct file_settings *settings)
{
    return (struct log_folder){.path = path_template_folder(settings->path),
                               .access = &settings->access,
                               .follows_links = path_template_fixed_name(settings->path)};
}

static bool file_check(const void *untyped, struct error *error)
{
    const struct rotation_settings *rotation = &((const struct file_settings *)untyped)->rotation;
    return !rotation->retention.keep_size || rotation->size < rotation->retention.keep_size ||
           error_set(error, "keep-size would delete each file as soon as it is rotated; make it "
                            "larger than rotate-size");
}

/* What stands at the file's own path may be damage, which only makes the sink stuck. */
static bool file_probe(const void *untyped, struct error *error)
{
    const struct file_settings *settings = untyped;
    struct stat status;
    if (special_file_is_named(settings->path) ||
        (path_template_fixed_name(settings->path) &&
         lstat(path_template_text(settings->path), &status) == 0))
        return true;
    return file_access_probe(&settings->access, path_template_folder(settings->path), error);
}

static bool file_prepare(const void *untyped, struct error *error)
{
    const struct file_settings *settings = untyped;
    if (special_file_is_named(settings->path))
        return true;
    struct log_folder folder = folder_of(settings);
    if (!path_template_fixed_name(settings->path))
        return log_folder_prepare(&folder, error);
    files_sync_found_folder(folder.path);
    const char *path = path_template_text(settings->path);
    if (access(path, F_OK) == 0)
        return true;
    int fd = log_folder_open(&folder, path, O_RDWR | O_APPEND | O_CREAT, error);
    return fd >= 0 && close(fd) == 0;
}

static void file_claim(const void *untyped, struct sink_claims *claims)
{
    const struct file_settings *settings = untyped;
    claims->path = settings->path;
    claims->path_key = "path";
    claims->rotates = rotation_is_set(&settings->rotation);
}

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
    /* So that a fixed path is there for `tail -F`, after a rotation with no record to follow. */
    return !sink->fixed || sink->fixed->inode || file_prepare(sink->settings, error);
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
    return frees_segment && file_set_is_checkpoint_cheap(&sink->files) ? since : since + SECOND;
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
    sink->folder = folder_of(settings);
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

const struct sink_type file_sink_type = {
    .name = "file",
    .settings = file_settings,
    .settings_size = sizeof(struct file_settings),
    .replays = true,
    .claim = file_claim,
    .check = file_check,
    .probe = file_probe,
    .prepare = file_prepare,
    .open = file_open,
};
