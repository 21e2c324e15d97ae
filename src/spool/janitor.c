/* The thread that frees delivered segments and saves the cursors. It is apart from the syncer, so
 * that neither waits for the other's disk work. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "spool/spool_internal.h"

/* This need not wait for the cursors to be saved: one that points into a segment that is gone moves
 * on to the next. Nor need it be synced: a segment that comes back is behind them all. */
static void remove_file(const struct spool *spool, const struct segment *segment)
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
    if (segment->fd >= 0)
        close(segment->fd);
}

/* With the lock held, which it drops meanwhile. Returns whether there was a segment to free. */
static bool free_one(struct spool *spool)
{
    if (delivered_trim(spool))
        return true;
    struct segment *segment = space_choose_victim(spool);
    if (!segment)
        return false;
    TAILQ_REMOVE(&spool->segments, segment, link);
    delivered_keep(spool, segment);
    spool->used -= segment->is_bypass ? segment->size : 0;
    spool->bypass_used -= segment->is_bypass ? segment->size : 0;
    monitor_unlock(&spool->monitor);
    remove_file(spool, segment);
    monitor_lock(&spool->monitor);
    spool->used -= segment->is_bypass ? 0 : segment->size;
    free(segment);
    spool_announce_room(spool);
    return true;
}

void janitor_free_segments(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    while (free_one(spool))
        continue;
    monitor_unlock(&spool->monitor);
}

void *janitor_run(void *argument)
{
    struct spool *spool = argument;
    monitor_lock(&spool->monitor);
    while (!spool->closing) {
        if (clock_steady() >= spool->cursors_due) {
            spool->cursors_due = NEVER;
            monitor_unlock(&spool->monitor);
            cursors_save(spool);
            monitor_lock(&spool->monitor);
        } else if (!free_one(spool)) {
            monitor_wait_for(&spool->monitor, &spool->janitor_wake, spool->cursors_due);
        }
    }
    monitor_unlock(&spool->monitor);
    return NULL;
}
