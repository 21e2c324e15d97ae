#include "sink/file/owner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/memory.h"
#include "logfile/file_kind.h"
#include "logfile/reserved_paths.h"
#include "sink/file/writer_turn.h"

enum { PATIENCE = 6 };

static char *claim_path(const char *state_dir, uint32_t path_checksum)
{
    return memory_printf("%s/%08" PRIx32 ".claim", state_dir, path_checksum);
}

static uint32_t checksum_below_folder(const struct owner *owner, struct slice path)
{
    return crc32c(0, slice_after(path, log_folder_prefix_length(owner->folder)));
}

bool owner_start(struct owner *owner, struct error *error)
{
    owner->path_checksum = crc32c(0, slice_from_text(owner->path));
    owner->shape_checksum = checksum_below_folder(owner, slice_from_text(owner->path));
    owner->turn = writer_turn_take(owner->setup, owner->folder->path, owner->path_checksum,
                                   owner->is_exclusive, error);
    if (!owner->turn)
        return false;
    /* A failure to make the claim file is ignored, since a full disk must not keep retention
     * from making room. */
    char *claim = claim_path(owner->setup->state_dir, owner->path_checksum);
    int fd = open(claim, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd >= 0 && close(fd) == 0)
        (void)files_sync_parent(claim);
    free(claim);
    return true;
}

void owner_stop(struct owner *owner, bool is_clean)
{
    if (!owner->turn)
        return;
    char *claim = claim_path(owner->setup->state_dir, owner->path_checksum);
    if (is_clean)
        unlink(claim);
    free(claim);
    writer_turn_end(owner->turn, sink_confirmed(owner->setup->link));
}

static bool is_of_this_server(const struct owner *owner, const struct owner_mark *mark)
{
    return strcmp(mark->state_dir, owner->setup->state_dir) == 0 ||
           reserved_paths_are_same(owner->setup->state_dir, mark->state_dir);
}

/* A file that cannot be examined is assumed to exist. */
static bool may_exist(const char *path)
{
    return access(path, F_OK) == 0 || errno != ENOENT;
}

static bool is_held_by_another(const struct owner *owner, const struct owner_mark *mark)
{
    if (is_of_this_server(owner, mark))
        return mark->path != owner->path_checksum &&
               (reserved_paths_include_checksum(mark->path) || writer_turn_is_taken(mark->path));
    char *claim = claim_path(mark->state_dir, mark->path);
    bool is_claimed = may_exist(claim);
    free(claim);
    return is_claimed;
}

/* A sink with a fixed path takes a file from a sink whose template, filled in by a sender, led
 * to the same name. */
static bool takes_precedence(const struct owner *owner, const struct owner_mark *mark)
{
    return owner->folder->follows_links && !(mark->flags & MARK_FIXED) &&
           is_of_this_server(owner, mark);
}

static bool refuse(const char *path, const char *whose, const char *detail, struct error *error)
{
    error_set(error, "%s runs into the file of %s%s; give each a folder of its own", path, whose,
              detail);
    error->code = OWNER_TAKEN;
    return false;
}

static bool check_mark(const struct owner *owner, int fd, const char *path, struct error *error)
{
    struct owner_mark mark;
    if (!owner_mark_read(fd, path, &mark) ||
        !(owner->is_exclusive || mark.flags & MARK_EXCLUSIVE) ||
        !is_held_by_another(owner, &mark) || takes_precedence(owner, &mark))
        return true;
    if (is_of_this_server(owner, &mark))
        return refuse(path, "another sink", "", error);
    return refuse(path, "the server that has a claim in ", mark.state_dir, error);
}

static bool has_database_header(int fd)
{
    char header[16];
    return pread(fd, header, sizeof header, 0) == sizeof header &&
           file_kind_is_database((struct slice){header, sizeof header});
}

/* SQLite keeps these beside a database, whichever program has it and by whichever link. */
static bool is_beside_database(const char *path)
{
    const char *dash = strrchr(path, '-');
    if (!dash ||
        (strcmp(dash, "-wal") != 0 && strcmp(dash, "-shm") != 0 && strcmp(dash, "-journal") != 0))
        return false;
    char *database = slice_to_text(slice_between(path, dash));
    bool found = reserved_paths_include(database);
    int fd = found ? -1 : open(database, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW | O_CLOEXEC);
    found = found || (fd >= 0 && has_database_header(fd));
    files_close_quietly(fd);
    free(database);
    return found;
}

bool owner_may_open(const struct owner *owner, const char *path, struct error *error)
{
    /* A fixed path is among the reserved ones itself. */
    if (strcmp(path, owner->path) != 0 && reserved_paths_include(path))
        return refuse(path, "another sink", "", error);
    if (is_beside_database(path))
        return refuse(path, "a database", "", error);
    return check_mark(owner, -1, path, error);
}

bool owner_lock(const struct owner *owner, int fd, const char *path, struct error *error)
{
    if (has_database_header(fd))
        return refuse(path, "a database", "", error);
    if (log_folder_lock(fd, owner->is_exclusive))
        return check_mark(owner, fd, path, error);
    struct owner_mark mark;
    refuse(path, "another writer", "", error);
    /* After a reload, a sink with a template is about to release this file, so a few retries are
     * worthwhile. */
    if (owner->setup->failures < PATIENCE && owner_mark_read(fd, path, &mark) &&
        takes_precedence(owner, &mark))
        error->code = EBUSY;
    return false;
}

bool owner_made_file(const struct owner *owner, const struct owner_mark *mark, struct slice path)
{
    return mark->shape == owner->shape_checksum &&
           mark->name == checksum_below_folder(owner, path) &&
           (is_of_this_server(owner, mark) ? !is_held_by_another(owner, mark)
                                           : !may_exist(mark->state_dir));
}

bool owner_would_rotate_foreign(const struct owner *owner, int fd, const char *path)
{
    struct owner_mark mark;
    return owner->is_exclusive && owner_mark_read(fd, path, &mark) &&
           !is_of_this_server(owner, &mark) && may_exist(mark.state_dir);
}

void owner_sign(const struct owner *owner, int fd, const char *location, struct slice path,
                const char *source, bool is_adopted)
{
    struct owner_mark mark;
    bool is_marked = owner_mark_read(fd, location, &mark);
    if (is_marked && is_held_by_another(owner, &mark) && !takes_precedence(owner, &mark))
        return;
    unsigned flags = (owner->is_exclusive ? MARK_EXCLUSIVE : 0) |
                     (owner->folder->follows_links ? MARK_FIXED : 0) |
                     (is_adopted ? MARK_ADOPTED : 0);
    uint32_t name = checksum_below_folder(owner, path);
    if (is_marked && mark.flags == flags && mark.path == owner->path_checksum &&
        mark.name == name && is_of_this_server(owner, &mark))
        return;

    mark = (struct owner_mark){flags, owner->path_checksum, owner->shape_checksum, name, "", ""};
    snprintf(mark.source, sizeof mark.source, "%s", source ? source : "");
    snprintf(mark.state_dir, sizeof mark.state_dir, "%s", owner->setup->state_dir);
    struct error ignored;
    int opened = fd < 0 && owner_may_open(owner, location, &ignored)
                     ? log_folder_open(owner->folder, location, O_RDONLY, &ignored)
                     : -1;
    if (fd >= 0 || opened >= 0)
        owner_mark_write(fd >= 0 ? fd : opened, &mark);
    files_close_quietly(opened);
}
