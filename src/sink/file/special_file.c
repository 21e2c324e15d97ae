#include "sink/file/special_file.h"

#include <sys/stat.h>
#include <unistd.h>

#include "sink/line_output.h"

static bool is_in_dev(const char *path)
{
    return slice_starts_with(slice_from_text(path), SLICE("/dev/")) &&
           !slice_starts_with(slice_from_text(path), SLICE("/dev/shm/"));
}

/* The server's own stream that the path leads to, or -1. It may be one that cannot be opened by
 * name, such as the journal's socket. A regular file counts only by a name like /dev/stdout. */
static int standard_stream_at(const char *path)
{
    struct stat named;
    if (stat(path, &named) != 0 || (S_ISREG(named.st_mode) && !is_in_dev(path)))
        return -1;
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        struct stat own;
        if (fstat(fd, &own) == 0 && own.st_dev == named.st_dev && own.st_ino == named.st_ino)
            return fd;
    }
    return -1;
}

bool special_file_is_named(const struct path_template *path)
{
    if (!path_template_fixed_name(path))
        return false;
    const char *name = path_template_text(path);
    struct stat status;
    return stat(name, &status) == 0 ? S_ISFIFO(status.st_mode) || S_ISCHR(status.st_mode) ||
                                          standard_stream_at(name) >= 0
                                    : is_in_dev(name);
}

struct sink *special_file_open(const struct path_template *path, const struct format *format,
                               const struct sink_setup *setup, struct error *error)
{
    const char *name = path_template_text(path);
    int fd = standard_stream_at(name);
    return fd >= 0 ? line_output_open_standard(fd, format, setup, error)
                   : line_output_open_path(name, format, setup, error);
}
