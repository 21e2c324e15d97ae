#include "sink/file/log_file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "logfile/reserved_paths.h"
#include "logfile/rotated_name.h"

#define COMPARED_AT_ONCE (16 * KIB)

enum { OPEN_RETRIES = 3 };

struct log_file *log_file_new(const struct log_folder *folder, struct slice path)
{
    struct log_file *file = memory_zeroed(sizeof *file);
    file->path = slice_to_text(path);
    file->entry.name = slice_from_text(file->path + log_folder_prefix_length(folder));
    file->fd = -1;
    return file;
}

/* Looks beside its path for a file that another program has renamed, and that holds lines which the
 * ledger does not know of. An inode's number may be used again, so the mark must agree. */
static void find_moved(struct log_file *file, const struct owner *owner)
{
    char *parent = files_parent(file->path);
    DIR *folder = opendir(parent);
    for (const struct dirent *entry; folder && !file->moved_to && (entry = readdir(folder));) {
        if (entry->d_ino != file->inode || rotated_name_is_in(slice_from_text(entry->d_name)))
            continue;
        char *path = memory_printf("%s/%s", parent[1] ? parent : "", entry->d_name);
        struct stat status;
        struct owner_mark mark;
        if (log_folder_stat(owner->folder, path, &status) &&
            (uint64_t)status.st_size > file->length && owner_mark_read(-1, path, &mark) &&
            owner_made_file(owner, &mark, slice_from_text(file->path))) {
            file->surplus = (uint64_t)status.st_size - file->length;
            file->moved_to = memory_strdup(path);
        }
        free(path);
    }
    if (folder)
        closedir(folder);
    free(parent);
}

/* Whether the file at the path, whose inode is another, is a copy of the one that the ledger knows,
 * as after a move to another disk. A copy may have lost its mark, and then only its size can tell.
 */
static bool is_copy(const struct log_file *file, const struct owner *owner, uint64_t size)
{
    struct owner_mark mark;
    if (!file->inode || size < file->length)
        return false;
    return owner_mark_read(-1, file->path, &mark)
               ? owner_made_file(owner, &mark, slice_from_text(file->path))
               : size == file->length;
}

void log_file_load(struct log_file *file, const struct owner *owner,
                   const struct ledger_entry *entry)
{
    file->inode = entry->inode;
    file->length = entry->length;
    file->settled = entry->position;
    file->received = entry->received;
    file->order = entry->order;
    file->adopted = entry->kind == LEDGER_ADOPTED;
    file->blocked = entry->is_blocked;
    free(file->source);
    file->source = entry->source.length ? slice_to_text(entry->source) : NULL;

    struct stat status;
    bool found = log_folder_stat(owner->folder, file->path, &status);
    if (found ? status.st_ino != file->inode : errno == ENOENT) {
        if (file->inode && owner->setup->start < owner->setup->fresh)
            find_moved(file, owner);
        if (file->moved_to)
            return;
        if (!found || !is_copy(file, owner, (uint64_t)status.st_size)) {
            file->inode = file->length = 0;
            return;
        }
        file->inode = status.st_ino;
        file->surplus = (uint64_t)status.st_size - file->length;
        if (!file->surplus)
            log_file_accept_size(file, file->length);
    } else if (found && (uint64_t)status.st_size >= file->length) {
        file->surplus = (uint64_t)status.st_size - file->length;
    } else if (found) {
        log_file_accept_size(file, (uint64_t)status.st_size);
    }
}

void log_file_accept_size(struct log_file *file, uint64_t size)
{
    file->length = size;
    file->surplus = 0;
    file->is_changed = true;
    time_range_widen(&file->received, clock_wall());
}

void log_file_sign(const struct log_file *file, const struct owner *owner)
{
    owner_sign(owner, file->fd, file->path, slice_from_text(file->path), file->source,
               file->adopted);
}

void log_file_close(struct log_file *file)
{
    /* An error that close could report, the checkpoint's sync reports too. */
    if (file->fd >= 0)
        log_folder_unlock(file->fd);
    file->fd = -1;
}

void log_file_free(struct log_file *file)
{
    log_file_close(file);
    buffer_free(&file->pending);
    buffer_free(&file->writing);
    free(file->path);
    free(file->source);
    free(file->moved_to);
    free(file);
}

struct ledger_entry log_file_entry(const struct log_file *file, uint64_t position)
{
    return (struct ledger_entry){.path = slice_from_text(file->path),
                                 .inode = file->inode,
                                 .length = file->length,
                                 .position = position,
                                 .received = file->received,
                                 .order = file->order,
                                 .is_blocked = file->blocked,
                                 .source = slice_from_text(file->source ? file->source : ""),
                                 .kind = file->adopted ? LEDGER_ADOPTED : LEDGER_LIVE};
}

/* Finds whether the file's first `length` bytes end within a line. */
static bool check_line_end(const struct log_file *file, uint64_t length, bool *is_torn,
                           struct error *error)
{
    char last = '\n';
    if (length && pread(file->fd, &last, 1, (off_t)length - 1) < 0)
        return files_explain(error, "read", file->path);
    *is_torn = last != '\n';
    return true;
}

/* Gives up on what the file holds past `length`, and goes on at its end, on a line of its own. */
static bool start_at_end(struct log_file *file, uint64_t size, struct error *error)
{
    bool is_torn = false;
    if (!check_line_end(file, size, &is_torn, error))
        return false;
    if (is_torn && !files_write(file->fd, SLICE("\n")))
        return files_explain(error, "write to", file->path);
    file->length = size + is_torn;
    file->surplus = 0;
    return true;
}

bool log_file_is_unsynced(const struct log_file *file, uint64_t confirmed)
{
    return file->dirty || file->checkpoint > confirmed;
}

bool log_file_sync(const struct log_file *file, const struct log_folder *folder,
                   struct checkpointer *checkpointer, struct error *error)
{
    /* The checkpointer's sync must end first. The kernel may report a lost write to only one of
     * two syncs, and the other would then wrongly succeed. */
    if (!checkpointer_wait(checkpointer, error))
        return false;
    if (file->fd < 0)
        return log_folder_sync_all(folder, error);
    return (fdatasync(file->fd) == 0 || files_explain(error, "sync", file->path)) &&
           log_folder_sync_names(folder, file->path, error);
}

/* Gives the file a rotated name, and leaves it its mark, by which its own sink will find it. */
static bool leave_to_its_owner(const struct log_folder *folder, const char *path,
                               struct error *error)
{
    char *name = rotated_name_make(path, clock_wall());
    struct stat status;
    errno = EBUSY;
    bool moved =
        (!log_folder_stat(folder, name, &status) && log_folder_rename(folder, path, name)) ||
        files_explain(error, "rotate", path);
    free(name);
    return moved;
}

static bool leads_to(const char *path, uint64_t inode, struct stat *status)
{
    return stat(path, status) == 0 && status->st_ino == inode;
}

/* Opens and locks `path`. Gives the file's existing descriptor if `path` still leads to that
 * file, or else a new one. Gives -1 on failure. */
static int open_and_lock(const struct log_file *file, const struct owner *owner, const char *path,
                         unsigned retries, struct stat *status, struct error *error)
{
    /* With more files than descriptors, each is opened many times, and vetting a path is costly. */
    bool is_vetted =
        file->edition == reserved_paths_edition() && leads_to(path, file->inode, status);
    int fd = is_vetted || owner_may_open(owner, path, error)
                 ? log_folder_open(owner->folder, path, O_RDWR | O_APPEND | O_CREAT, error)
                 : -1;
    if (fd < 0)
        return -1;
    bool is_readable = fstat(fd, status) == 0 || files_explain(error, "read", path);
    if (is_readable && file->fd >= 0 && status->st_ino == file->inode) {
        close(fd);
        return file->fd;
    }
    /* Its last writer may have added to it, or rotated it, before the lock was free. */
    uint64_t inode = is_readable ? status->st_ino : 0;
    bool may_retry = is_readable && owner_lock(owner, fd, path, error);
    if (may_retry && leads_to(path, inode, status)) {
        if (status->st_size == 0 || !owner_would_rotate_foreign(owner, fd, path))
            return fd;
        may_retry = leave_to_its_owner(owner->folder, path, error);
    }
    log_folder_unlock(fd);
    if (may_retry && retries)
        return open_and_lock(file, owner, path, retries - 1, status, error);
    if (may_retry)
        error_set(error, "%s is moved whenever it is opened", path);
    return -1;
}

static bool was_made_by(const struct owner *owner, const struct log_file *file)
{
    struct owner_mark mark;
    return owner_mark_read(file->fd, NULL, &mark) && !(mark.flags & MARK_ADOPTED) &&
           owner_made_file(owner, &mark, slice_from_text(file->path));
}

enum log_file_state log_file_check(struct log_file *file, const struct owner *owner,
                                   struct checkpointer *checkpointer, bool replaying,
                                   uint64_t confirmed, struct error *error)
{
    struct stat status;
    if (file->fd >= 0 && leads_to(file->path, file->inode, &status) &&
        (uint64_t)status.st_size == file->length)
        return LOG_FILE_KNOWN;

    bool is_moved = file->moved_to && file->surplus;
    bool was_opened = file->edition;
    uint64_t edition = reserved_paths_edition();
    int fd = open_and_lock(file, owner, is_moved ? file->moved_to : file->path, OPEN_RETRIES,
                           &status, error);
    file->edition = fd < 0 ? 0 : edition;
    if (fd < 0)
        return LOG_FILE_FAILED;
    uint64_t size = (uint64_t)status.st_size;
    bool known = status.st_ino == file->inode && !file->is_changed &&
                 (replaying ? size >= file->length : size == file->length);
    /* The ledger entry that follows a change says that the earlier records are safe, so they are
     * synced first, even if their file has been moved. */
    bool usable = known || !log_file_is_unsynced(file, confirmed) ||
                  log_file_sync(file, owner->folder, checkpointer, error);
    if (fd != file->fd)
        log_file_close(file);
    file->fd = fd;
    if (!usable)
        return LOG_FILE_FAILED;
    /* An earlier run may have accepted a torn line, and ended before it had a record to add. */
    bool is_torn = false;
    if (known && !was_opened && !check_line_end(file, file->length, &is_torn, error))
        return LOG_FILE_FAILED;
    if (known && !is_torn) {
        file->surplus = size - file->length;
        return LOG_FILE_KNOWN;
    }
    if (status.st_ino != file->inode || size == 0) {
        file->adopted = size > 0 && !was_made_by(owner, file);
        file->received = (struct time_range){clock_wall(), clock_wall()};
        log_file_sign(file, owner);
    }
    free(file->moved_to);
    file->moved_to = NULL;
    file->inode = status.st_ino;
    file->name_is_safe = file->is_changed = false;
    if (!start_at_end(file, size, error))
        return LOG_FILE_FAILED;
    /* The entry will count the newline that ends a torn line, so no replay would make it again. */
    if ((is_torn || file->length > size) && fdatasync(file->fd) != 0) {
        files_explain(error, "sync", file->path);
        return LOG_FILE_FAILED;
    }
    return LOG_FILE_CHANGED;
}

/* How many bytes of `lines` the file already holds. That is the whole lines before the first
 * difference. If nothing differs up to the file's end, it is all that the file holds, so that a
 * torn line gets completed. A zero byte counts as equal: no line has one, so it is a hole that a
 * power cut left. */
static size_t agreeing_length(struct slice lines, struct slice held, bool held_is_last)
{
    size_t agreed = 0;
    size_t i = 0;
    for (; i < held.length && (held.data[i] == lines.data[i] || held.data[i] == '\0'); i++) {
        if (lines.data[i] == '\n')
            agreed = i + 1;
    }
    return held_is_last && i == held.length ? i : agreed;
}

/* After a failed sync the page cache shows bytes that the disk never got, and will not try again
 * unless they are written again. */
static bool write_in_place(const struct log_file *file, struct slice bytes)
{
    if (fcntl(file->fd, F_SETFL, 0) != 0)
        return errno == EPERM; /* an append-only file (chattr +a) must stay as it is */
    return files_write_at(file->fd, bytes, file->length) && fcntl(file->fd, F_SETFL, O_APPEND) == 0;
}

static void pass_over(struct log_file *file, uint64_t count)
{
    file->length += count;
    file->surplus -= count;
}

/* Moves on to the next place where the file holds this very line, or else to its end. What comes
 * between is from another writer, or records that a power cut took from the spool. */
static bool seek_line(struct log_file *file, struct slice line, struct error *error)
{
    struct buffer wanted = {0};
    buffer_append_byte(&wanted, '\n');
    buffer_append(&wanted, line);
    size_t step = COMPARED_AT_ONCE + line.length;
    struct buffer held = {0};
    const char *found = NULL;
    bool read = true;
    while (read && !found && file->surplus) {
        size_t count = file->surplus < step + line.length ? file->surplus : step + line.length;
        held.length = 0;
        read = files_read_at(file->fd, &held, count, file->length);
        found = memmem(held.data, held.length, wanted.data, wanted.length);
        pass_over(file, found ? (size_t)(found + 1 - held.data) : count < step ? count : step);
    }
    buffer_free(&held);
    buffer_free(&wanted);
    if (!read)
        return files_explain(error, "read", file->path);
    return found || start_at_end(file, file->length, error);
}

/* Compares the next lines with the file's surplus bytes, and skips those that it holds already. */
static bool skip_what_is_held(struct log_file *file, struct slice *lines, struct error *error)
{
    const char *newline = memchr(lines->data, '\n', lines->length);
    struct slice first = slice_between(lines->data, newline + 1);
    size_t overlap =
        slice_head(slice_head(*lines, first.length + COMPARED_AT_ONCE), file->surplus).length;
    struct buffer held = {0};
    bool read = files_read_at(file->fd, &held, overlap, file->length);
    size_t agreed = agreeing_length(*lines, buffer_slice(&held), held.length == file->surplus);
    buffer_free(&held);
    if (!read || !write_in_place(file, slice_head(*lines, agreed)))
        return files_explain(error, "repair", file->path);

    *lines = slice_after(*lines, agreed);
    pass_over(file, agreed);
    return agreed || seek_line(file, first, error);
}

bool log_file_write(struct log_file *file, struct error *error)
{
    struct slice lines = buffer_slice(&file->pending);
    while (file->surplus && lines.length) {
        if (!skip_what_is_held(file, &lines, error))
            return false;
    }
    if (!files_write(file->fd, lines))
        return files_explain(error, "write to", file->path);
    file->length += lines.length;
    buffer_clear(&file->pending);
    return true;
}
