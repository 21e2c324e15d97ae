#include "sink/file_access.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/files.h"

/* Whoever may read the files may enter the folder, and its owner must be able to add to it. */
static mode_t folder_mode(mode_t file_mode)
{
    return file_mode | S_IRWXU | (file_mode & (S_IRGRP | S_IROTH)) >> 2;
}

bool file_access_apply(const struct file_access *access, int fd, bool folder)
{
    struct stat status;
    if (fstat(fd, &status) != 0)
        return false;
    bool changes_group = access->group != SETTING_NO_GROUP && access->group != status.st_gid;
    if (changes_group && fchown(fd, (uid_t)-1, access->group) != 0)
        return false;
    /* An inherited set-group-ID bit is how an operator hands a group down a tree. It is kept where
     * that is allowed, which it is not under systemd's RestrictSUIDSGID. */
    mode_t mode = folder ? folder_mode(access->mode) : access->mode;
    if (folder && (status.st_mode & S_ISGID) && fchmod(fd, mode | S_ISGID) == 0)
        return true;
    return fchmod(fd, mode) == 0;
}

bool file_access_explain(const struct file_access *access, const char *path, struct error *error)
{
    if (errno != EPERM || access->group == SETTING_NO_GROUP)
        return files_explain(error, "set the mode and group of", path);
    error_from_errno(error, "cannot give %s to group %u", path, access->group);
    return error_add_fix(error, "add the user that runs logpond to that group, or change `group`");
}

static bool may_give_any_group(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    return syscall(SYS_capget, &header, sets) == 0 && sets[0].effective & CAP_TO_MASK(CAP_CHOWN);
}

/* The nearest folder that exists hands its group down if it has the set-group-ID bit. */
static bool hands_down(const char *path, gid_t group)
{
    struct stat status;
    if (stat(path, &status) == 0)
        return status.st_mode & S_ISGID && status.st_gid == group;
    char *parent = files_parent(path);
    bool does = strcmp(parent, path) != 0 && hands_down(parent, group);
    free(parent);
    return does;
}

bool file_access_probe(const struct file_access *access, const char *path, struct error *error)
{
    if (!files_probe_writable(path, true, error))
        return false;
    gid_t group = access->group;
    if (group == SETTING_NO_GROUP || group == getegid() || group_member(group) ||
        hands_down(path, group) || may_give_any_group())
        return true;
    errno = EPERM;
    return file_access_explain(access, path, error);
}

/* Applies the access to a new file or folder, and closes `fd`. If that fails the path is
 * removed, or the next try would take it for one that the operator made, and leave it as it is. */
static bool set_up(const struct file_access *access, int fd, const char *path, bool folder,
                   struct error *error)
{
    bool applied = file_access_apply(access, fd, folder);
    if (!applied) {
        file_access_explain(access, path, error);
        remove(path);
    }
    close(fd);
    return applied &&
           (files_sync_parent(path) || files_explain(error, "sync the folder above", path));
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static bool make_folder(const struct file_access *access, const char *path, struct error *error)
{
    if (is_folder(path))
        return true;
    if (mkdir(path, S_IRWXU) != 0) {
        if (errno == EEXIST) {
            if (is_folder(path))
                return true;
            errno = ENOTDIR;
        }
        return files_explain(error, FILES_MAKE_FOLDER, path);
    }
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0) {
        files_explain(error, "open the folder", path);
        rmdir(path);
        return false;
    }
    return set_up(access, fd, path, true, error);
}

bool file_access_make_folders(const struct file_access *access, const char *path,
                              struct error *error)
{
    if (is_folder(path)) {
        files_sync_found_folder(path);
        return true;
    }
    char *parent = files_parent(path);
    bool made = (strcmp(parent, path) == 0 || file_access_make_folders(access, parent, error)) &&
                make_folder(access, path, error);
    free(parent);
    return made;
}

bool file_access_make_file(const struct file_access *access, const char *path, struct error *error)
{
    char *parent = files_parent(path);
    bool has_folder = file_access_make_folders(access, parent, error);
    free(parent);
    if (!has_folder)
        return false;
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno == EEXIST || files_explain(error, "make", path);
    return set_up(access, fd, path, false, error);
}
