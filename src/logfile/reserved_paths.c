#include "logfile/reserved_paths.h"

#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/memory.h"

enum { MOST_LINKS = 8 };

struct reserved_path {
    uint32_t checksum;
    char *resolved;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct reserved_path *reserved;
static size_t reserved_count;
static _Atomic uint64_t edition = 1;

/* As realpath, but also for a path whose end is still to be made. */
static char *resolve(const char *path, unsigned links)
{
    char *parent = files_parent(path);
    char *folder = strcmp(parent, path) == 0 ? memory_strdup(path) : resolve(parent, links);
    const char *name = basename(path);
    char target[PATH_MAX] = {0};
    char *resolved;
    if (strcmp(name, "..") == 0)
        resolved = files_parent(folder);
    else if (!*name || strcmp(name, ".") == 0)
        resolved = memory_strdup(folder);
    else
        resolved = memory_printf("%s/%s", folder[1] ? folder : "", name);
    if (links < MOST_LINKS && readlink(resolved, target, sizeof target - 1) > 0) {
        char *next =
            target[0] == '/' ? memory_strdup(target) : memory_printf("%s/%s", folder, target);
        free(resolved);
        resolved = resolve(next, links + 1);
        free(next);
    }
    free(folder);
    free(parent);
    return resolved;
}

char *reserved_paths_resolve(const char *path)
{
    return resolve(path, 0);
}

static bool leads_to(const char *path, const struct stat *file)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_ino == file->st_ino &&
           status.st_dev == file->st_dev;
}

void reserved_paths_replace(struct buffer paths)
{
    pthread_mutex_lock(&mutex);
    while (reserved_count)
        free(reserved[--reserved_count].resolved);
    for (size_t at = 0; at < paths.length; at += strlen(paths.data + at) + 1) {
        const char *path = paths.data + at;
        reserved = memory_resize(reserved, reserved_count + 1, sizeof *reserved);
        reserved[reserved_count++] =
            (struct reserved_path){crc32c(0, slice_from_text(path)), resolve(path, 0)};
    }
    edition++;
    pthread_mutex_unlock(&mutex);
    buffer_free(&paths);
}

uint64_t reserved_paths_edition(void)
{
    return edition;
}

bool reserved_paths_include(const char *path)
{
    struct stat status;
    bool has_other_names = stat(path, &status) == 0 && status.st_nlink > 1;
    char *resolved = resolve(path, 0);
    bool found = false;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; !found && i < reserved_count; i++) {
        const char *other = reserved[i].resolved;
        size_t length = strlen(other);
        found = (strncmp(other, resolved, length) == 0 &&
                 (!resolved[length] || resolved[length] == '/')) ||
                (has_other_names && leads_to(other, &status));
    }
    pthread_mutex_unlock(&mutex);
    free(resolved);
    return found;
}

bool reserved_paths_include_checksum(uint32_t checksum)
{
    bool found = false;
    pthread_mutex_lock(&mutex);
    for (size_t i = 0; !found && i < reserved_count; i++)
        found = reserved[i].checksum == checksum;
    pthread_mutex_unlock(&mutex);
    return found;
}

bool reserved_paths_are_same(const char *a, const char *b)
{
    struct stat status;
    if (stat(a, &status) == 0)
        return leads_to(b, &status);
    char *first = resolve(a, 0);
    char *second = resolve(b, 0);
    bool are_same = strcmp(first, second) == 0;
    free(first);
    free(second);
    return are_same;
}
