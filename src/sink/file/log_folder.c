#include "sink/file/log_folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

size_t log_folder_prefix_length(const struct log_folder *folder)
{
    return strcmp(folder->path, "/") == 0 ? 1 : strlen(folder->path) + 1;
}

char *log_folder_path_of(const struct log_folder *folder, struct slice name)
{
    return memory_printf("%.*s/%.*s", (int)log_folder_prefix_length(folder) - 1, folder->path,
                         SLICE_PRINTF(name));
}

bool log_folder_prepare(const struct log_folder *folder, struct error *error)
{
    return file_access_make_folders(folder->access, folder->path, error) &&
           (faccessat(AT_FDCWD, folder->path, W_OK | X_OK, AT_EACCESS) == 0 ||
            files_explain(error, "make files in", folder->path));
}

/* Removes a new file or folder again if it cannot be given its mode and group. Returns -1 with
 * errno. */
static int keep_if_access_applies(const struct log_folder *folder, int parent, const char *name,
                                  int fd, bool is_folder)
{
    if (fd < 0 || file_access_apply(folder->access, fd, is_folder))
        return fd;
    int cause = errno;
    close(fd);
    unlinkat(parent, name, is_folder ? AT_REMOVEDIR : 0);
    errno = cause;
    return -1;
}

static int open_subfolder(const struct log_folder *folder, int parent, const char *name, bool make)
{
    int flags = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(parent, name, flags);
    if (fd >= 0 || errno != ENOENT || !make)
        return fd;
    if (mkdirat(parent, name, 0700) != 0)
        return errno == EEXIST ? openat(parent, name, flags) : -1;
    return keep_if_access_applies(folder, parent, name, openat(parent, name, flags), true);
}

static int open_file(const struct log_folder *folder, int parent, const char *name, int flags)
{
    /* The open must not block, in case the path is a FIFO. */
    flags |= O_CLOEXEC | O_NOCTTY | O_NONBLOCK | (folder->follows_links ? 0 : O_NOFOLLOW);
    int fd = openat(parent, name, flags & ~O_CREAT);
    if (fd >= 0 || errno != ENOENT || !(flags & O_CREAT))
        return fd;
    return keep_if_access_applies(folder, parent, name, openat(parent, name, flags, 0600), false);
}

/* Opens the folder that `path` is in, a name at a time. Returns -1 with errno. */
static int open_parent(const struct log_folder *folder, const char *path, bool make)
{
    char *names = memory_strdup(path + log_folder_prefix_length(folder));
    int fd = open(folder->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    for (char *name = names, *slash; fd >= 0 && (slash = strchr(name, '/')); name = slash + 1) {
        *slash = '\0';
        int parent = fd;
        fd = open_subfolder(folder, parent, name, make);
        files_close_quietly(parent);
    }
    free(names);
    return fd;
}

int log_folder_open_parent(const struct log_folder *folder, const char *path)
{
    return open_parent(folder, path, false);
}

static int open_beneath(const struct log_folder *folder, const char *path, int flags)
{
    int parent = open_parent(folder, path, flags & O_CREAT);
    int fd = parent < 0 ? -1 : open_file(folder, parent, basename(path), flags);
    files_close_quietly(parent);
    return fd;
}

int log_folder_open(const struct log_folder *folder, const char *path, int flags,
                    struct error *error)
{
    int fd = open_beneath(folder, path, flags);
    if (fd < 0 && errno == ENOENT && (flags & O_CREAT)) {
        if (!file_access_make_folders(folder->access, folder->path, error))
            return -1;
        fd = open_beneath(folder, path, flags);
    }
    if (fd < 0) {
        files_explain(error, "open", path);
        if (error->code == ELOOP)
            error_add_fix(error, "links below %s are not followed", folder->path);
        return -1;
    }
    struct stat status;
    if (fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return fd;
    close(fd);
    error_set(error, "%s is not a regular file; choose another path", path);
    error->code = ENXIO;
    return -1;
}

bool log_folder_stat(const struct log_folder *folder, const char *path, struct stat *status)
{
    int parent = open_parent(folder, path, false);
    bool found = parent >= 0 && fstatat(parent, basename(path), status,
                                        folder->follows_links ? 0 : AT_SYMLINK_NOFOLLOW) == 0;
    files_close_quietly(parent);
    return found;
}

bool log_folder_rename(const struct log_folder *folder, const char *path, const char *sibling)
{
    int parent = open_parent(folder, path, false);
    bool renamed = parent >= 0 && renameat(parent, basename(path), parent, basename(sibling)) == 0;
    files_close_quietly(parent);
    return renamed;
}

static bool remove_name(const struct log_folder *folder, const char *path, int flags)
{
    int parent = open_parent(folder, path, false);
    bool removed = parent >= 0 && unlinkat(parent, basename(path), flags) == 0;
    files_close_quietly(parent);
    return removed;
}

bool log_folder_delete(const struct log_folder *folder, const char *path)
{
    return remove_name(folder, path, 0) || errno == ENOENT;
}

bool log_folder_lock(int fd, bool is_exclusive)
{
    struct flock lock = {.l_type = is_exclusive ? F_WRLCK : F_RDLCK};
    return fcntl(fd, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

void log_folder_unlock(int fd)
{
    (void)fcntl(fd, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(fd);
}

void log_folder_prune(const struct log_folder *folder, const char *path)
{
    char *name = memory_strdup(path);
    do
        *strrchr(name, '/') = '\0';
    while (strlen(name) > log_folder_prefix_length(folder) &&
           remove_name(folder, name, AT_REMOVEDIR));
    free(name);
}

bool log_folder_sync_names(const struct log_folder *folder, const char *path, struct error *error)
{
    char *name = memory_strdup(path);
    bool synced = true;
    while (synced && strlen(name) > log_folder_prefix_length(folder)) {
        /* A file that has been deleted meanwhile has no name to sync. */
        synced = files_sync_parent(name) || errno == ENOENT ||
                 files_explain(error, "sync the folder of", name);
        *strrchr(name, '/') = '\0';
    }
    free(name);
    return synced;
}

bool log_folder_sync_all(const struct log_folder *folder, struct error *error)
{
    int fd = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0 && errno == ENOENT) {
        sync(); /* the folder itself was moved, and nothing says where to */
        return true;
    }
    bool synced = (fd >= 0 && syncfs(fd) == 0) || files_explain(error, "sync", folder->path);
    files_close_quietly(fd);
    return synced;
}
