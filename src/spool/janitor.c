#include "spool/janitor.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/cursor_list.h"
#include "spool/delivered.h"
#include "spool/eviction.h"
#include "spool/lag.h"
#include "spool/space.h"
#include "spool/spares.h"
#include "spool/spool_thread.h"

#define SAVE_DELAY SECOND

struct janitor {
    struct spool_thread thread;
    bool is_woken;       /* keeps a wake that comes while the thread has the monitor unlocked */
    int64_t cursors_due; /* on the steady clock; NEVER while all are saved */
};

struct janitor *janitor_new(void)
{
    struct janitor *janitor = memory_zeroed(sizeof *janitor);
    janitor->cursors_due = NEVER;
    spool_thread_init(&janitor->thread);
    return janitor;
}

void janitor_free(struct janitor *janitor)
{
    spool_thread_destroy(&janitor->thread);
    free(janitor);
}

/* The removal need not wait for the cursors to be saved, since a cursor that points into a
 * missing segment moves on to the next. Nor need it be synced: a segment that a power cut brings
 * back is behind every cursor. */
static void remove_file(struct spool *spool, const struct segment *segment)
{
    static struct diag_limit limit;
    if (spool->folder) {
        char *path = segment_path(spool->folder, segment->first);
        struct error error;
        if (unlink(path) != 0 && errno != ENOENT) {
            files_explain(&error, "remove", path);
            diag_limited(&limit, DIAG_WARNING, "%s", error.text);
        }
        free(path);
    }
    files_close_quietly(segment->fd);
}

static void spare_or_remove_file(struct spool *spool, const struct segment *segment)
{
    if (spares_keep(spool, segment))
        files_close_quietly(segment->fd);
    else
        remove_file(spool, segment);
}

static bool is_unneeded(const struct spool *spool, const struct segment *segment)
{
    return segment->sealed && !segment_is_busy(segment) && !cursor_list_holds(spool, segment);
}

/* Returns false if there was no such segment. */
static bool free_unneeded_segment(struct spool *spool)
{
    struct segment *segment = TAILQ_FIRST(&spool->segments);
    while (segment && !is_unneeded(spool, segment))
        segment = TAILQ_NEXT(segment, link);
    if (!segment)
        return false;
    /* The file is opened while the segment is still listed, so that weak cursors see no gap. */
    if (segment->fd < 0 && space_is_ample(spool)) {
        int fd = spool_open_segment(spool, segment);
        if (fd == SEGMENT_CHANGED)
            return true;
        segment->fd = fd;
        if (!is_unneeded(spool, segment))
            return true;
    }
    TAILQ_REMOVE(&spool->segments, segment, link);
    delivered_keep(spool, segment);
    space_release(spool, segment, spare_or_remove_file);
    free(segment);
    return true;
}

/* Returns false if no segment need or may be given up. */
static bool evict_segment(struct spool *spool)
{
    struct segment *segment = eviction_choose(spool);
    if (!segment)
        return false;
    TAILQ_REMOVE(&spool->segments, segment, link);
    eviction_count_losses(spool, segment);
    space_release(spool, segment, remove_file);
    free(segment);
    return true;
}

/* Unlocks meanwhile. Returns whether there may be more to free. */
static bool free_one(struct spool *spool)
{
    if (spares_trim(spool) || delivered_trim(spool)) {
        if (space_shortage(spool).disk_is_full)
            space_announce_room(spool);
        return true;
    }
    space_empty_reserve(spool);
    lag_clear_caught_up(spool);
    return free_unneeded_segment(spool) || evict_segment(spool);
}

void janitor_free_segments(struct spool *spool)
{
    if (spool->janitor->thread.is_running)
        spool_repeat(spool, free_one);
}

static void *run(void *argument)
{
    struct spool *spool = argument;
    struct janitor *janitor = spool->janitor;
    monitor_lock(&spool->monitor);
    while (!janitor->thread.is_stopping) {
        janitor->is_woken = false;
        if (clock_steady() >= janitor->cursors_due) {
            janitor->cursors_due = NEVER;
            monitor_unlock(&spool->monitor);
            cursor_list_save(spool);
            monitor_lock(&spool->monitor);
        } else if (!free_one(spool) && !janitor->is_woken && !janitor->thread.is_stopping) {
            janitor_await_wake(spool, MIN(janitor->cursors_due, spares_due(spool)));
        }
    }
    monitor_unlock(&spool->monitor);
    return NULL;
}

bool janitor_start(struct spool *spool, struct error *error)
{
    return spool_thread_start(&spool->janitor->thread, "spool janitor", run, spool, error);
}

void janitor_stop(struct spool *spool)
{
    if (!spool_thread_stop(&spool->janitor->thread, spool))
        return;
    spool_repeat(spool, free_one);
    cursor_list_save(spool);
}

void janitor_wake(struct spool *spool)
{
    spool->janitor->is_woken = true;
    pthread_cond_broadcast(&spool->janitor->thread.wake);
}

void janitor_await_wake(struct spool *spool, int64_t deadline)
{
    monitor_wait_for(&spool->monitor, &spool->janitor->thread.wake, deadline);
}

void janitor_save_cursors_soon(struct spool *spool)
{
    if (spool->janitor->cursors_due == NEVER && spool->folder) {
        spool->janitor->cursors_due = clock_steady() + SAVE_DELAY;
        janitor_wake(spool);
    }
}

void janitor_save_cursors_now(struct spool *spool)
{
    spool->janitor->cursors_due = 0;
    janitor_wake(spool);
}
