/* A library for LD_PRELOAD that stands between a program and one folder. It makes a chosen call
 * fail or kill the program, and keeps a journal from which tests/e2e/disk.py works out what a power
 * cut would leave. Calls that concern anything outside the folder pass through.
 *
 *   FAULTS_FOLDER   the folder, as an absolute path without links
 *   FAULTS_NOTES    another folder on that disk, for the journal and for files that are removed
 *   FAULTS_FAIL     "KIND N": the Nth write, sync, rename, link or unlink fails with EIO
 *   FAULTS_ONLY     a pattern for fnmatch: only calls on these paths count towards either N
 *   FAULTS_KILL     "N": the program is killed in the Nth call of any of those kinds
 *   FAULTS_NO_SYNC  a pattern for fnmatch: syncs of these paths do nothing, and report success
 *   FAULTS_SLOW     a pattern for fnmatch: syncs of these paths take a fifth of a second
 *
 * An entry of the journal is a line "EVENT INODE NUMBER PATH_LENGTH DATA_LENGTH", the path and the
 * data. A call and its entry are made under flock, so whoever holds that lock can kill the program
 * and find the journal complete. */
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

/* Defines the function that takes the place of libc's `symbol`. */
#define REPLACE(type, symbol, ...)                                                                 \
    type faults_##symbol(__VA_ARGS__) __asm__(#symbol);                                            \
    type faults_##symbol(__VA_ARGS__)

enum { SYNC_MICROSECONDS = 300, SLOW_SYNC_MICROSECONDS = 200000 };

struct target {
    char path[PATH_MAX];
    struct stat status;
};

static const char *folder, *notes, *only, *no_sync, *slow;
static char failing_kind[16];
static long calls_to_failure, calls_to_kill;
static int journal = -1;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

__attribute__((constructor)) static void set_up(void)
{
    notes = setting("FAULTS_NOTES");
    only = setting("FAULTS_ONLY");
    no_sync = setting("FAULTS_NO_SYNC");
    slow = setting("FAULTS_SLOW");
    const char *failure = setting("FAULTS_FAIL");
    int kind_length = (int)strcspn(failure, " ");
    snprintf(failing_kind, sizeof failing_kind, "%.*s", kind_length, failure);
    calls_to_failure = strtol(failure + kind_length, NULL, 10);
    calls_to_kill = strtol(setting("FAULTS_KILL"), NULL, 10);

    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/journal", notes);
    journal = (int)syscall(SYS_openat, AT_FDCWD, path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (journal < 0)
        abort();
    folder = setting("FAULTS_FOLDER");
}

static void note(const char *event, const struct target *target, long long number, const void *data,
                 size_t length)
{
    int cause = errno;
    char line[128];
    size_t path_length = strlen(target->path);
    int used = snprintf(line, sizeof line, "%s %llu %lld %zu %zu\n", event,
                        (unsigned long long)target->status.st_ino, number, path_length, length);
    struct iovec parts[] = {
        {line, (size_t)used}, {(void *)target->path, path_length}, {(void *)data, length}};
    if (writev(journal, parts, 3) != (ssize_t)((size_t)used + path_length + length))
        abort();
    errno = cause;
}

static void lock(void)
{
    pthread_mutex_lock(&mutex);
    if (TEMP_FAILURE_RETRY(flock(journal, LOCK_EX)) != 0)
        abort();
}

static long unlock(long result)
{
    int cause = errno;
    flock(journal, LOCK_UN);
    pthread_mutex_unlock(&mutex);
    errno = cause;
    return result;
}

/* Counts a call, and says whether it is to fail. */
static bool is_doomed(const char *kind, const struct target *target)
{
    if (fnmatch(only, target->path, 0) != 0)
        return false;
    if (--calls_to_kill == 0)
        raise(SIGKILL);
    if (strcmp(kind, failing_kind) != 0 || --calls_to_failure != 0)
        return false;
    note("fault", target, 0, NULL, 0);
    errno = EIO;
    return true;
}

static bool is_watched(const char *path)
{
    size_t length = folder ? strlen(folder) : 0;
    return length && strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

static bool path_of(int fd, char path[PATH_MAX])
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(fd == AT_FDCWD ? "/proc/self/cwd" : link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

static bool find_open(int fd, struct target *target)
{
    return fd > STDERR_FILENO && path_of(fd, target->path) && is_watched(target->path) &&
           fstat(fd, &target->status) == 0;
}

static bool find_named(int parent, const char *name, struct target *target)
{
    target->status = (struct stat){0};
    target->path[0] = '\0';
    if (name[0] != '/' && !path_of(parent, target->path))
        return false;
    size_t used = strlen(target->path);
    snprintf(target->path + used, PATH_MAX - used, "%s%s", used ? "/" : "", name);
    return is_watched(target->path);
}

static bool exists(struct target *target)
{
    return lstat(target->path, &target->status) == 0;
}

/* A power cut can bring a removed file back, and it must then have the inode that it had. */
static void keep_inode(struct target *target)
{
    if (!exists(target) || !S_ISREG(target->status.st_mode))
        return;
    char kept[PATH_MAX];
    snprintf(kept, sizeof kept, "%s/%llu", notes, (unsigned long long)target->status.st_ino);
    if (syscall(SYS_linkat, AT_FDCWD, target->path, AT_FDCWD, kept, 0) != 0 && errno != EEXIST)
        abort();
}

static int open_at(int parent, const char *name, int flags, va_list rest)
{
    bool is_unnamed = (flags & O_TMPFILE) == O_TMPFILE;
    mode_t mode = flags & O_CREAT || is_unnamed ? va_arg(rest, mode_t) : 0;
    struct target target;
    if (!(flags & (O_CREAT | O_TRUNC) || is_unnamed) || !find_named(parent, name, &target))
        return (int)syscall(SYS_openat, parent, name, flags | O_LARGEFILE, mode);
    lock();
    bool existed = exists(&target);
    long fd = syscall(SYS_openat, parent, name, flags | O_LARGEFILE, mode);
    if (fd >= 0 && is_unnamed && find_open((int)fd, &target))
        note("create_unnamed", &target, 0, NULL, 0);
    else if (fd >= 0 && !existed && exists(&target))
        note("create", &target, 0, NULL, 0);
    else if (fd >= 0 && flags & O_TRUNC)
        note("truncate", &target, 0, NULL, 0);
    return (int)unlock(fd);
}

REPLACE(int, openat64, int parent, const char *name, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_at(parent, name, flags, rest);
    va_end(rest);
    return fd;
}

REPLACE(int, open64, const char *path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    int fd = open_at(AT_FDCWD, path, flags, rest);
    va_end(rest);
    return fd;
}

/* An offset of -1 is the descriptor's own. A write that fails has written half. */
static ssize_t write_at(int fd, const void *data, size_t length, off_t offset)
{
    struct iovec part = {(void *)data, length};
    struct target target;
    if (!length || !find_open(fd, &target))
        return pwritev2(fd, &part, 1, offset, 0);
    lock();
    bool doomed = is_doomed("write", &target);
    part.iov_len /= doomed ? 2 : 1;
    ssize_t written = pwritev2(fd, &part, 1, offset, 0);
    if (written > 0) {
        if (fcntl(fd, F_GETFL) & O_APPEND && fstat(fd, &target.status) == 0)
            offset = target.status.st_size - written;
        else if (offset < 0)
            offset = lseek(fd, 0, SEEK_CUR) - written;
        note("write", &target, offset, data, (size_t)written);
    }
    if (doomed)
        errno = EIO;
    return unlock(doomed ? -1 : written);
}

REPLACE(ssize_t, write, int fd, const void *data, size_t length)
{
    return write_at(fd, data, length, -1);
}

REPLACE(ssize_t, pwrite64, int fd, const void *data, size_t length, off_t offset)
{
    return write_at(fd, data, length, offset);
}

REPLACE(int, posix_fallocate64, int fd, off_t offset, off_t length)
{
    struct target target;
    if (!find_open(fd, &target))
        return fallocate(fd, 0, offset, length) == 0 ? 0 : errno;
    lock();
    int result = fallocate(fd, 0, offset, length);
    if (result == 0 && fstat(fd, &target.status) == 0)
        note("truncate", &target, target.status.st_size, NULL, 0);
    return unlock(result) == 0 ? 0 : errno;
}

REPLACE(int, ftruncate64, int fd, off_t length)
{
    struct target target;
    if (!find_open(fd, &target))
        return (int)syscall(SYS_ftruncate, fd, length);
    lock();
    long result = is_doomed("write", &target) ? -1 : syscall(SYS_ftruncate, fd, length);
    if (result == 0)
        note("truncate", &target, length, NULL, 0);
    return (int)unlock(result);
}

/* The journal is the only disk that counts, so the real one is spared. */
static int sync_as(const char *event, long call, int fd)
{
    struct target target;
    if (!find_open(fd, &target))
        return (int)syscall(call, fd);
    if (fnmatch(no_sync, target.path, 0) == 0)
        return 0;
    lock();
    bool doomed = is_doomed("sync", &target);
    note(doomed ? "failed_sync" : event, &target, 0, NULL, 0);
    unlock(0);
    /* What other threads write meanwhile is not covered. */
    usleep(fnmatch(slow, target.path, 0) == 0 ? SLOW_SYNC_MICROSECONDS : SYNC_MICROSECONDS);
    if (doomed)
        errno = EIO;
    return doomed ? -1 : 0;
}

REPLACE(int, fsync, int fd)
{
    return sync_as("sync", SYS_fsync, fd);
}

REPLACE(int, fdatasync, int fd)
{
    return sync_as("sync", SYS_fdatasync, fd);
}

REPLACE(int, syncfs, int fd)
{
    return sync_as("sync_all", SYS_syncfs, fd);
}

REPLACE(int, mkdirat, int parent, const char *name, mode_t mode)
{
    struct target target;
    if (!find_named(parent, name, &target))
        return (int)syscall(SYS_mkdirat, parent, name, mode);
    lock();
    long result = syscall(SYS_mkdirat, parent, name, mode);
    if (result == 0 && exists(&target))
        note("mkdir", &target, 0, NULL, 0);
    return (int)unlock(result);
}

REPLACE(int, mkdir, const char *path, mode_t mode)
{
    return faults_mkdirat(AT_FDCWD, path, mode);
}

REPLACE(int, unlinkat, int parent, const char *name, int flags)
{
    struct target target;
    if (!find_named(parent, name, &target))
        return (int)syscall(SYS_unlinkat, parent, name, flags);
    lock();
    keep_inode(&target);
    long result = is_doomed("unlink", &target) ? -1 : syscall(SYS_unlinkat, parent, name, flags);
    if (result == 0)
        note("unlink", &target, 0, NULL, 0);
    return (int)unlock(result);
}

REPLACE(int, unlink, const char *path)
{
    return faults_unlinkat(AT_FDCWD, path, 0);
}

REPLACE(int, rmdir, const char *path)
{
    return faults_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

/* For renameat2 and linkat, which take the same arguments. */
static int give_name(const char *kind, long call, int old_parent, const char *old_name, int parent,
                     const char *name, unsigned flags)
{
    struct target from, to;
    if (!find_named(parent, name, &to))
        return (int)syscall(call, old_parent, old_name, parent, name, flags);
    find_named(old_parent, old_name, &from);
    lock();
    keep_inode(&to);
    long result =
        is_doomed(kind, &to) ? -1 : syscall(call, old_parent, old_name, parent, name, flags);
    if (result == 0 && exists(&to))
        note(kind, &to, 0, from.path, strlen(from.path));
    return (int)unlock(result);
}

REPLACE(int, renameat2, int old_parent, const char *old_name, int parent, const char *name,
        unsigned flags)
{
    return give_name("rename", SYS_renameat2, old_parent, old_name, parent, name, flags);
}

REPLACE(int, renameat, int old_parent, const char *old_name, int parent, const char *name)
{
    return faults_renameat2(old_parent, old_name, parent, name, 0);
}

REPLACE(int, rename, const char *old_path, const char *path)
{
    return faults_renameat2(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}

REPLACE(int, linkat, int old_parent, const char *old_name, int parent, const char *name, int flags)
{
    return give_name("link", SYS_linkat, old_parent, old_name, parent, name, (unsigned)flags);
}

REPLACE(int, link, const char *old_path, const char *path)
{
    return faults_linkat(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}
