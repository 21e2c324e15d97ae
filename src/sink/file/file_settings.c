#include "sink/file/file_settings.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "sink/file/special_file.h"

const struct setting file_settings[] = {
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

struct log_folder file_settings_folder(const struct file_settings *settings)
{
    return (struct log_folder){.path = path_template_folder(settings->path),
                               .access = &settings->access,
                               .follows_links = path_template_fixed_name(settings->path)};
}

bool file_settings_check(const void *untyped, struct error *error)
{
    const struct rotation_settings *rotation = &((const struct file_settings *)untyped)->rotation;
    return !rotation->retention.keep_size || rotation->size < rotation->retention.keep_size ||
           error_set(error, "keep-size would delete each file as soon as it is rotated; make it "
                            "larger than rotate-size");
}

/* Anything that exists at a fixed path passes the probe. If it is unusable, the sink is stuck
 * until that is mended, but the server may start. */
bool file_settings_probe(const void *untyped, struct error *error)
{
    const struct file_settings *settings = untyped;
    struct stat status;
    if (special_file_is_named(settings->path) ||
        (path_template_fixed_name(settings->path) &&
         lstat(path_template_text(settings->path), &status) == 0))
        return true;
    return file_access_probe(&settings->access, path_template_folder(settings->path), error);
}

bool file_settings_prepare(const void *untyped, struct error *error)
{
    const struct file_settings *settings = untyped;
    if (special_file_is_named(settings->path))
        return true;
    struct log_folder folder = file_settings_folder(settings);
    if (!path_template_fixed_name(settings->path))
        return log_folder_prepare(&folder, error);
    files_sync_found_folder(folder.path);
    const char *path = path_template_text(settings->path);
    if (access(path, F_OK) == 0)
        return true;
    int fd = log_folder_open(&folder, path, O_RDWR | O_APPEND | O_CREAT, error);
    return fd >= 0 && close(fd) == 0;
}

void file_settings_claim(const void *untyped, struct sink_claims *claims)
{
    const struct file_settings *settings = untyped;
    claims->path = settings->path;
    claims->path_key = "path";
    claims->rotates = rotation_is_set(&settings->rotation);
}
