#include "base/files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"

bool files_write(int fd, struct slice bytes)
{
    while (bytes.length) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data, bytes.length));
        if (written < 0)
            return false;
        bytes = slice_after(bytes, (size_t)written);
    }
    return true;
}

bool files_write_at(int fd, struct slice bytes, uint64_t offset)
{
    while (bytes.length) {
        ssize_t written = TEMP_FAILURE_RETRY(pwrite(fd, bytes.data, bytes.length, (off_t)offset));
        if (written < 0)
            return false;
        bytes = slice_after(bytes, (size_t)written);
        offset += (uint64_t)written;
    }
    return true;
}

bool files_read_at(int fd, struct buffer *into, size_t count, uint64_t offset)
{
    while (count) {
        char *room = buffer_reserve(into, count);
        ssize_t got = TEMP_FAILURE_RETRY(pread(fd, room, count, (off_t)offset));
        if (got <= 0)
            return got == 0;
        into->length += (size_t)got;
        count -= (size_t)got;
        offset += (uint64_t)got;
    }
    return true;
}

void files_close_quietly(int fd)
{
    int cause = errno;
    if (fd >= 0)
        close(fd);
    errno = cause;
}

bool files_read_all(const char *path, struct buffer *into)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    struct stat status;
    bool read = fstat(fd, &status) == 0 && files_read_at(fd, into, (size_t)status.st_size, 0);
    close(fd);
    return read;
}

char *files_parent(const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    const char *slash = memrchr(path, '/', length);
    if (!slash)
        return memory_strdup(".");
    return slice_to_text(slice_between(path, slash == path ? slash + 1 : slash));
}

bool files_sync_parent(const char *path)
{
    char *parent = files_parent(path);
    int fd = open(parent, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    free(parent);
    if (fd < 0)
        return false;
    bool synced = fsync(fd) == 0;
    close(fd);
    return synced;
}

void files_sync_found_folder(const char *path)
{
    (void)files_sync_parent(path);
}

static bool make_folder(const char *path, mode_t mode, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) {
        files_sync_found_folder(path);
        return true;
    }
    if (mkdir(path, mode) == 0)
        return files_sync_parent(path) || files_explain(error, "sync the folder above", path);
    if (errno == EEXIST) {
        if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
            return true;
        errno = ENOTDIR;
    }
    return files_explain(error, FILES_MAKE_FOLDER, path);
}

bool files_make_folders(const char *path, mode_t mode, struct error *error)
{
    char *partial = memory_strdup(path);
    bool made = true;
    for (char *at = partial; made && *at; at++) {
        if (at[1] != '/')
            continue;
        at[1] = '\0';
        made = make_folder(partial, mode, error);
        at[1] = '/';
    }
    free(partial);
    return made && make_folder(path, mode, error);
}

bool files_probe_writable(const char *path, bool is_folder, struct error *error)
{
    const char *action = is_folder ? "make files in" : "write";
    struct stat status;
    if (stat(path, &status) != 0) {
        if (errno != ENOENT)
            return files_explain(error, action, path);
        char *parent = files_parent(path);
        bool is_writable = strcmp(parent, path) == 0 ? files_explain(error, action, path)
                                                     : files_probe_writable(parent, true, error);
        free(parent);
        return is_writable;
    }
    if (is_folder != S_ISDIR(status.st_mode))
        errno = is_folder ? ENOTDIR : EISDIR;
    else if (faccessat(AT_FDCWD, path, is_folder ? W_OK | X_OK : W_OK, AT_EACCESS) == 0)
        return true;
    return files_explain(error, action, path);
}

bool files_replace(const char *path, struct slice contents, struct error *error)
{
    char *draft = memory_printf("%s.new", path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    /* A crash before the rename leaves the old file and a draft that the next call overwrites. */
    bool done = fd >= 0 && files_write(fd, contents) && fdatasync(fd) == 0 &&
                rename(draft, path) == 0 && files_sync_parent(path);
    if (!done) {
        files_explain(error, "write", path);
        unlink(draft);
    }
    if (fd >= 0)
        close(fd);
    free(draft);
    return done;
}

void files_set_aside(const char *path, const char *consequence)
{
    char *copy = memory_printf("%s.damaged", path);
    struct buffer bytes = {0};
    struct error error;
    bool kept = (files_read_all(path, &bytes) || files_explain(&error, "read", path)) &&
                files_replace(copy, buffer_slice(&bytes), &error);
    diag(DIAG_WARNING, "%s is damaged, so %s; %s%s", path, consequence,
         kept ? "its bytes are kept in " : "", kept ? copy : error.text);
    buffer_free(&bytes);
    free(copy);
}
