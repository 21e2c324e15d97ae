#include "import/import_files.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/files.h"
#include "import/database_import.h"
#include "import/text_import.h"
#include "logfile/file_kind.h"

#define PIECE (128 * KIB)

static void report(struct import_totals *totals, const char *action, const char *path)
{
    struct error error;
    files_explain(&error, action, path);
    diag(DIAG_ERROR, "%s", error.text);
    totals->failed_inputs++;
}

static void add(struct import_files *files, const char *path, const struct stat *status)
{
    if ((files->count & (files->count - 1)) == 0)
        files->items = memory_resize(files->items, 2 * files->count + 1, sizeof *files->items);
    files->items[files->count++] =
        (struct import_file){memory_strdup(path), (uint64_t)status->st_size, status->st_mtime};
    files->size += (uint64_t)status->st_size;
}

static bool is_own_folder(const struct stat *found, const char *const *own_folders)
{
    for (struct stat own; *own_folders; own_folders++) {
        if (stat(*own_folders, &own) == 0 && own.st_dev == found->st_dev &&
            own.st_ino == found->st_ino)
            return true;
    }
    return false;
}

/* A hidden file, or one that SQLite reads along with its database. */
static bool is_auxiliary(const char *name)
{
    const char *ending = strrchr(name, '-');
    return name[0] == '.' ||
           (ending && (strcmp(ending, "-wal") == 0 || strcmp(ending, "-shm") == 0));
}

static void add_tree(struct import_files *files, char *path, const char *const *own_folders,
                     struct import_totals *totals)
{
    FTS *tree = fts_open((char *[]){path, NULL}, FTS_LOGICAL, NULL);
    if (!tree) {
        report(totals, "read", path);
        return;
    }
    for (FTSENT *entry; (entry = fts_read(tree));) {
        bool is_named = entry->fts_level == FTS_ROOTLEVEL;
        int kind = entry->fts_info;
        errno = kind == FTS_SLNONE ? ENOENT : entry->fts_errno;
        if (!is_named && (is_auxiliary(entry->fts_name) ||
                          (kind == FTS_D && is_own_folder(entry->fts_statp, own_folders))))
            fts_set(tree, entry, FTS_SKIP);
        else if (kind == FTS_F || (kind == FTS_DEFAULT && is_named))
            add(files, entry->fts_path, entry->fts_statp);
        else if (errno && (is_named || errno != ENOENT))
            report(totals, "read", entry->fts_path);
    }
    fts_close(tree);
}

static int compare_ages(const void *one, const void *other)
{
    const struct import_file *a = one;
    const struct import_file *b = other;
    if (a->modified != b->modified)
        return a->modified < b->modified ? -1 : 1;
    /* An earlier copy of a file is shorter, and must come first to be known for one. */
    return a->size != b->size ? (a->size < b->size ? -1 : 1) : strcmp(a->path, b->path);
}

struct import_files import_files_list(char *const *paths, const char *const *own_folders,
                                      struct import_totals *totals)
{
    struct import_files files = {0};
    for (; *paths; paths++) {
        if (strcmp(*paths, "-") == 0)
            add(&files, *paths, &(struct stat){0});
        else
            add_tree(&files, *paths, own_folders, totals);
    }
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, compare_ages);
    return files;
}

void import_files_free(struct import_files *files)
{
    for (size_t i = 0; i < files->count; i++)
        free(files->items[i].path);
    free(files->items);
}

static bool copy_all(struct import *import, int from, int to, uint64_t room)
{
    char *piece = memory_zeroed(PIECE);
    ssize_t count = 0;
    bool is_full = false;
    do {
        import->show_progress(import->context, &import->totals, 0);
        count = read(from, piece, PIECE);
        is_full = count > 0 && __builtin_sub_overflow(room, count, &room);
    } while (count > 0 && !is_full && import_may_continue(import) &&
             files_write(to, (struct slice){piece, (size_t)count}));
    free(piece);
    errno = is_full ? EFBIG : errno;
    return count == 0;
}

/* Text is read twice, so a pipe is first copied to a file that has no name. */
static void read_pipe(struct import *import, int fd, const char *path)
{
    const char *folder = getenv("TMPDIR");
    char *name = memory_printf("%s/logpond-XXXXXX", folder && *folder ? folder : "/var/tmp");
    int copy = mkostemp(name, O_CLOEXEC);
    if (copy >= 0 && unlink(name) == 0 && copy_all(import, fd, copy, UINT64_MAX)) {
        text_import_run(import, copy, path, false);
    } else if (import_may_continue(import)) {
        diag(DIAG_ERROR, "cannot copy %s to %s: %s; set TMPDIR to a folder that has room", path,
             name, strerror(errno));
        import->totals.failed_inputs++;
    }
    files_close_quietly(copy);
    free(name);
}

/* The copy has the secrets in it, so with masks it must stay off the disk. */
static void read_pipe_in_memory(struct import *import, int fd, const char *path)
{
    uint64_t room = (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE) / 4;
    int copy = memfd_create("import", MFD_CLOEXEC);
    if (copy >= 0 && copy_all(import, fd, copy, room)) {
        text_import_run(import, copy, path, false);
    } else if (import_may_continue(import)) {
        diag(DIAG_ERROR,
             "cannot hold %s in a quarter of the memory, as masks need of a pipe: %s; name the "
             "files themselves, or compress what you pipe",
             path, strerror(errno));
        import->totals.failed_inputs++;
    }
    files_close_quietly(copy);
}

void import_files_read(struct import *import, const char *path)
{
    bool is_standard = strcmp(path, "-") == 0;
    int fd = is_standard ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    struct stat status;
    struct buffer head = {0};
    if (fd < 0 || fstat(fd, &status) != 0) {
        if (import_may_continue(import))
            report(&import->totals, "read", path);
    } else if (!S_ISREG(status.st_mode) || lseek(fd, 0, SEEK_CUR) != 0) {
        (import->masker ? read_pipe_in_memory : read_pipe)(import, fd, path);
    } else if (!is_standard && files_read_at(fd, &head, KIB, 0) &&
               file_kind_is_database(buffer_slice(&head))) {
        database_import_run(import, path, buffer_slice(&head));
    } else {
        text_import_run(import, fd, path, !is_standard);
    }
    buffer_free(&head);
    files_close_quietly(fd);
}
