#include "spool/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "spool/bookmark_table.h"
#include "spool/cursor_list.h"
#include "spool/delivered.h"
#include "spool/janitor.h"
#include "spool/positions.h"
#include "spool/recovery.h"
#include "spool/space.h"
#include "spool/spares.h"
#include "spool/spool_writer.h"
#include "spool/syncer.h"

static bool lock_folder(struct spool *spool, struct error *error)
{
    if (!files_make_folders(spool->folder, 0700, error))
        return false;
    spool->folder_fd = open(spool->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (spool->folder_fd < 0)
        return files_explain(error, "open", spool->folder);
    if (flock(spool->folder_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return files_explain(error, "lock", spool->folder);
    return error_set(error,
                     "another logpond is using %s; stop it, or give this one its own state-dir",
                     spool->folder);
}

static bool start(struct spool *spool, struct error *error)
{
    if (!spool->folder) {
        random_fill(&spool->id, sizeof spool->id);
        spool->salt = segment_spool_salt(&spool->id);
    } else if (!lock_folder(spool, error) || !recovery_run(spool, error) ||
               !syncer_start(spool, error)) {
        return false;
    }
    for (size_t i = 0; i < sizeof spool->id; i++)
        snprintf(spool->id_text + 2 * i, 3, "%02x", spool->id.bytes[i]);
    return janitor_start(spool, error);
}

struct spool *spool_open(const struct spool_options *options, struct error *error)
{
    struct spool *spool = memory_zeroed(sizeof *spool);
    spool->folder = options->folder ? memory_strdup(options->folder) : NULL;
    spool->folder_fd = -1;
    spool->on_change = options->on_change;
    spool->context = options->context;
    spool->positions = positions_new();
    spool->writer = spool_writer_new();
    spool->space = space_new(options->size);
    spool->cursors = cursor_list_new();
    spool->delivered = delivered_new();
    spool->spares = spares_new();
    spool->syncer = syncer_new();
    spool->janitor = janitor_new();
    spool->bookmarks = bookmark_table_new();
    spool->withheld_from = UINT64_MAX;
    monitor_init(&spool->monitor);
    TAILQ_INIT(&spool->segments);

    if (start(spool, error))
        return spool;
    spool_close(spool);
    return NULL;
}

bool spool_repeat(struct spool *spool, bool (*step)(struct spool *))
{
    bool did_any = false;
    monitor_lock(&spool->monitor);
    while (step(spool))
        did_any = true;
    monitor_unlock(&spool->monitor);
    return did_any;
}

void spool_shut_down(struct spool *spool)
{
    spool_writer_seal(spool, UINT64_MAX);
    /* Freeing first leaves the last sync less to write. */
    janitor_free_segments(spool);
    syncer_stop(spool);
    janitor_stop(spool);
    spool_repeat(spool, spares_drop_oldest);
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    spool_shut_down(spool);
    spool_repeat(spool, delivered_drop_oldest);
    for (struct segment *segment = TAILQ_FIRST(&spool->segments), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        files_close_quietly(segment->fd);
        free(segment);
    }
    monitor_destroy(&spool->monitor);
    bookmark_table_free(spool->bookmarks);
    janitor_free(spool->janitor);
    syncer_free(spool->syncer);
    free(spool->spares);
    free(spool->delivered);
    cursor_list_free(spool->cursors);
    free(spool->space);
    spool_writer_free(spool->writer);
    positions_free(spool->positions);
    files_close_quietly(spool->folder_fd);
    free(spool->folder);
    free(spool);
}

const char *spool_storage_folder(const struct spool *spool)
{
    if (spool->folder)
        return spool->folder;
    const char *temporary = getenv("TMPDIR");
    return temporary && *temporary ? temporary : "/tmp";
}

/* A segment leaves the list before its file is removed, and it has a descriptor while its file is
 * being replaced. So if it is still listed unchanged after the open, the file was the right one. */
int spool_open_segment(struct spool *spool, const struct segment *segment)
{
    if (segment->fd >= 0)
        return fcntl(segment->fd, F_DUPFD_CLOEXEC, 0);
    uint64_t first = segment->first;
    unsigned rewrites = segment->rewrites;
    monitor_unlock(&spool->monitor);
    char *path = segment_path(spool->folder, first);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    int cause = errno;
    free(path);
    monitor_lock(&spool->monitor);

    const struct segment *listed = TAILQ_FIRST(&spool->segments);
    while (listed && listed->first != first)
        listed = TAILQ_NEXT(listed, link);
    if (!listed || listed->rewrites != rewrites || listed->fd >= 0) {
        spool_close_descriptor(spool, fd);
        return SEGMENT_CHANGED;
    }
    errno = cause;
    return fd;
}

void spool_close_descriptor(struct spool *spool, int fd)
{
    monitor_unlock(&spool->monitor);
    files_close_quietly(fd);
    monitor_lock(&spool->monitor);
}

void spool_report_change(struct spool *spool)
{
    monitor_unlock(&spool->monitor);
    spool->on_change(spool->context);
    monitor_lock(&spool->monitor);
}

void spool_finish(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    spool->finished = true;
    janitor_wake(spool);
    monitor_wake(&spool->monitor);
    monitor_unlock(&spool->monitor);
}

void spool_nudge_readers(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    spool->nudges++;
    monitor_wake(&spool->monitor);
    monitor_unlock(&spool->monitor);
}

uint64_t spool_end(struct spool *spool)
{
    return spool->end;
}

uint64_t spool_first(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    const struct segment *oldest = TAILQ_FIRST(&spool->segments);
    uint64_t first = oldest ? oldest->first : spool->end;
    monitor_unlock(&spool->monitor);
    return first;
}

static struct spool_stretch stretch_of(const struct segment *segment, uint64_t position)
{
    struct spool_stretch stretch = {.range = {MAX(position, segment->first), segment->end}};
    if (!segment->knows_alerts || segment->is_thinned)
        return stretch;
    struct spool_range before = {segment->earlier_alerts_end, segment->last_alert};
    if (position >= segment->alerts_end) {
        stretch.has_no_alerts = true;
        stretch.is_growing = !segment->sealed;
    } else if (stretch.range.first < before.first) {
        stretch.range.end = before.first;
    } else {
        stretch.has_no_alerts = stretch.range.first < before.end;
        stretch.range.end = stretch.has_no_alerts ? before.end : segment->alerts_end;
    }
    return stretch;
}

struct spool_stretch spool_stretch_at(struct spool *spool, uint64_t position)
{
    struct spool_stretch stretch = {.range = {position, position}};
    monitor_lock(&spool->monitor);
    for (const struct segment *segment = TAILQ_LAST(&spool->segments, segment_list);
         segment && segment->end > position; segment = TAILQ_PREV(segment, segment_list, link))
        stretch = stretch_of(segment, position);
    stretch.range.end = MAX(stretch.range.first, MIN(stretch.range.end, spool->withheld_from));
    monitor_unlock(&spool->monitor);
    return stretch;
}

const char *spool_id(const struct spool *spool)
{
    return spool->id_text;
}
