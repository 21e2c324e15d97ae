/* Writes each record as a line in the file that its path template names. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/format.h"
#include "record/path_template.h"
#include "sink/file/file_set.h"

struct file_settings {
    struct path_template *path;
    struct format *format;
    struct file_access access;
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
    {0},
};

struct file_sink {
    const struct sink_setup *setup;
    const struct file_settings *settings;
    struct log_folder folder;
    struct formatter *formatter;
    struct file_set *files;
    struct log_file *fixed; /* if the path has no field */
    struct buffer name;
    uint64_t replay_end; /* UINT64_MAX once it has been passed */
};

static struct log_folder folder_of(const struct file_settings *settings)
{
    return (struct log_folder){.path = path_template_folder(settings->path),
                               .access = &settings->access,
                               .follows_links = path_template_fixed_name(settings->path)};
}

static bool file_prepare(const void *untyped, struct error *error)
{
    const struct file_settings *settings = untyped;
    struct log_folder folder = folder_of(settings);
    const char *name = path_template_fixed_name(settings->path);
    if (!name)
        return log_folder_prepare(&folder, error);
    char *path = log_folder_path_of(&folder, slice_from_text(name));
    int fd = log_folder_open(&folder, path, O_RDWR | O_APPEND | O_CREAT, error);
    free(path);
    return fd >= 0 && close(fd) == 0;
}

static void file_close(void *untyped)
{
    struct file_sink *sink = untyped;
    file_set_close(sink->files);
    formatter_free(sink->formatter);
    buffer_free(&sink->name);
    free(sink);
}

static void *file_open(const struct sink_setup *setup, struct error *error)
{
    const struct file_settings *settings = setup->settings;
    struct file_sink *sink = memory_zeroed(sizeof *sink);
    sink->setup = setup;
    sink->settings = settings;
    sink->folder = folder_of(settings);
    sink->formatter = formatter_new(settings->format, (struct format_options){.zone = setup->zone});
    sink->replay_end = setup->fresh;
    sink->files = file_set_open(setup, &sink->folder, error);
    if (!sink->files) {
        file_close(sink);
        return NULL;
    }
    const char *name = path_template_fixed_name(settings->path);
    if (name)
        sink->fixed = file_set_find(sink->files, slice_from_text(name));
    return sink;
}

static struct log_file *file_for(struct file_sink *sink, const struct record *record)
{
    if (sink->fixed)
        return sink->fixed;
    sink->name.length = 0;
    path_template_append(sink->settings->path, record, sink->setup->zone, &sink->name);
    return file_set_find(sink->files, buffer_slice(&sink->name));
}

static bool file_write(void *untyped, const struct record *record, struct error *error)
{
    struct file_sink *sink = untyped;
    if (record->position >= sink->replay_end) {
        sink->replay_end = UINT64_MAX;
        if (!file_set_end_replay(sink->files, error))
            return false;
    }
    struct log_file *file = file_for(sink, record);
    struct buffer *line = file_set_begin_line(sink->files, file, record->position);
    if (!line)
        return true;
    formatter_append(sink->formatter, record, line);
    buffer_append_byte(line, '\n');
    return file_set_end_line(sink->files, file, error);
}

static bool file_flush(void *untyped, uint64_t position, struct error *error)
{
    (void)position;
    return file_set_flush(((struct file_sink *)untyped)->files, error);
}

static bool file_commit(void *untyped, uint64_t position, bool wait, struct error *error)
{
    return file_set_checkpoint(((struct file_sink *)untyped)->files, position, wait, error);
}

static void file_destination(const void *untyped, const struct record *record, struct buffer *out)
{
    const struct file_settings *settings = untyped;
    struct log_folder folder = folder_of(settings);
    char *prefix = log_folder_path_of(&folder, SLICE(""));
    buffer_append(out, slice_from_text(prefix));
    path_template_append(settings->path, record, zone_local(), out);
    free(prefix);
}

const struct sink_type file_sink_type = {
    .name = "file",
    .settings = file_settings,
    .settings_size = sizeof(struct file_settings),
    .prepare = file_prepare,
    .open = file_open,
    .write = file_write,
    .flush = file_flush,
    .commit = file_commit,
    .commit_delay = SECOND,
    .destination = file_destination,
    .close = file_close,
};
