#include "sink/store/store_dir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"

bool store_dir_open_to_read(struct store_dir *dir, const char *path, struct error *error)
{
    *dir = (struct store_dir){.fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), .path = path};
    if (dir->fd >= 0)
        return true;
    error_from_errno(error, "cannot read the store %s", path);
    if (error->code == ENOENT)
        return error_add_fix(error, "the server makes it when it starts, and so does an import");
    return error->code == EACCES &&
           error_add_fix(error, "join the sink's group, or run this as the server's user");
}

/* Gives the file to the folder's owner, so that the server can read and delete what `sudo
 * logpond import` has written. Sets errno. */
static bool hand_over(int fd, const struct stat *folder, const struct file_access *access)
{
    gid_t group = access->group == SETTING_NO_GROUP ? folder->st_gid : (gid_t)-1;
    return geteuid() != 0 || folder->st_uid == 0 || fchown(fd, folder->st_uid, group) == 0 ||
           errno == EPERM;
}

static bool make_folders(const struct file_access *access, const char *path, struct error *error)
{
    struct stat status;
    if (stat(path, &status) == 0 || errno != ENOENT)
        return file_access_make_folders(access, path, error);
    char *parent = files_parent(path);
    bool made = (strcmp(parent, path) == 0 || make_folders(access, parent, error)) &&
                file_access_make_folders(access, path, error);
    if (made) {
        int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
        made = (fd >= 0 && stat(parent, &status) == 0 && hand_over(fd, &status, access)) ||
               files_explain(error, "set the owner of", path);
        files_close_quietly(fd);
    }
    free(parent);
    return made;
}

bool store_dir_open_to_write(struct store_dir *dir, const struct store_settings *settings,
                             const char *draft, struct error *error)
{
    dir->fd = -1;
    if (!make_folders(&settings->access, settings->path, error) ||
        !store_dir_open_to_read(dir, settings->path, error))
        return false;
    dir->access = &settings->access;
    dir->draft = draft;
    return true;
}

void store_dir_close(struct store_dir *dir)
{
    files_close_quietly(dir->fd);
    dir->fd = -1;
}

bool store_dir_explain(const struct store_dir *dir, const char *action, const char *name,
                       struct error *error)
{
    int cause = errno;
    char *path = memory_printf("%s/%s", dir->path, name);
    errno = cause;
    files_explain(error, action, path);
    free(path);
    return false;
}

static bool leads_to(int parent, const char *name, int fd)
{
    struct stat named;
    struct stat opened;
    return fstatat(parent, name, &named, 0) == 0 && fstat(fd, &opened) == 0 &&
           named.st_ino == opened.st_ino && named.st_dev == opened.st_dev;
}

bool store_dir_check_in_place(const struct store_dir *dir, const char *name, int fd,
                              struct error *error)
{
    return (leads_to(AT_FDCWD, dir->path, dir->fd) && leads_to(dir->fd, name, fd)) ||
           error_set(error,
                     "the store %s, or its newest file, was moved or deleted; a new one will take "
                     "its place",
                     dir->path);
}

static bool set_up(const struct store_dir *dir, int fd, struct error *error)
{
    struct stat folder;
    return (fstat(dir->fd, &folder) == 0 && file_access_apply(dir->access, fd, false) &&
            hand_over(fd, &folder, dir->access)) ||
           file_access_explain(dir->access, dir->path, error);
}

/* A draft has no name where the file system allows it, so that a backup never lists a file that
 * then vanishes. */
int store_dir_draft(const struct store_dir *dir, struct error *error)
{
    unlinkat(dir->fd, dir->draft, 0); /* a crash may have left one */
    int fd = access("/proc/self/fd", X_OK) == 0
                 ? openat(dir->fd, ".", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600)
                 : -1;
    if (fd < 0)
        fd = openat(dir->fd, dir->draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if ((fd >= 0 && flock(fd, LOCK_EX) == 0) ? set_up(dir, fd, error)
                                             : files_explain(error, "make files in", dir->path))
        return fd;
    store_dir_drop_draft(dir, fd);
    return -1;
}

void store_dir_drop_draft(const struct store_dir *dir, int fd)
{
    if (fd >= 0 && leads_to(dir->fd, dir->draft, fd))
        unlinkat(dir->fd, dir->draft, 0);
    files_close_quietly(fd);
}

static bool give_name(const struct store_dir *dir, int fd, const char *name)
{
    if (!leads_to(dir->fd, dir->draft, fd)) {
        char self[32];
        snprintf(self, sizeof self, "/proc/self/fd/%d", fd);
        if (linkat(AT_FDCWD, self, dir->fd, name, AT_SYMLINK_FOLLOW) == 0)
            return true;
        if (errno != EEXIST || linkat(AT_FDCWD, self, dir->fd, dir->draft, AT_SYMLINK_FOLLOW) != 0)
            return false;
    }
    return renameat(dir->fd, dir->draft, dir->fd, name) == 0;
}

bool store_dir_publish(const struct store_dir *dir, int fd, const char *name, struct error *error)
{
    /* The bytes are synced first, so after a crash the name leads to the old file or to all of the
     * new one. Once the folder is synced too, what is appended cannot be lost with the name. */
    return ((fsync(fd) == 0 && give_name(dir, fd, name)) ||
            store_dir_explain(dir, "write", name, error)) &&
           store_dir_sync(dir, error);
}

bool store_dir_remove(const struct store_dir *dir, const char *name, struct error *error)
{
    return (unlinkat(dir->fd, name, 0) == 0 || errno == ENOENT ||
            store_dir_explain(dir, "delete", name, error)) &&
           store_dir_sync(dir, error);
}

bool store_dir_sync(const struct store_dir *dir, struct error *error)
{
    return fsync(dir->fd) == 0 || files_explain(error, "sync the folder", dir->path);
}

int store_dir_open_lock(const struct store_dir *dir, const char *name, struct error *error)
{
    int fd = openat(dir->fd, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    bool is_new = fd >= 0;
    if (!is_new && errno == EEXIST)
        fd = openat(dir->fd, name, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 ? !is_new || set_up(dir, fd, error) : store_dir_explain(dir, "write", name, error))
        return fd;
    files_close_quietly(fd);
    return -1;
}
