/* The thread that takes what has been appended to stable storage. */
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "spool/spool_internal.h"

/* Drops the lock while it waits for the disk. */
static void sync_segment(struct spool *spool, struct segment *segment)
{
    static struct diag_limit limit;
    uint64_t size = segment->size;
    bool is_new = segment->synced == 0;
    segment->syncing = true;
    segment->sync_due = 0;
    monitor_unlock(&spool->monitor);

    /* A new file's data is safe only once its name is. */
    struct error error;
    bool synced = (fdatasync(segment->fd) == 0 && (!is_new || fsync(spool->folder_fd) == 0)) ||
                  files_explain(&error, "sync the spool in", spool->folder);
    if (!synced)
        diag_limited(&limit, DIAG_ERROR, "%s; a power cut could lose the newest records",
                     error.text);

    if (!synced)
        pthread_mutex_lock(&spool->appending);
    monitor_lock(&spool->monitor);
    segment->syncing = false;
    segment->synced = size;
    /* The kernel reports a lost write once, so a second sync would prove nothing. What comes next
     * goes to a file with a clean record. */
    if (!synced && !segment->sealed)
        spool_seal(spool);
    if (!synced)
        pthread_mutex_unlock(&spool->appending);
    if (!synced && spool->unsafe.end == 0)
        spool->unsafe.first = segment->first;
    if (!synced)
        spool->unsafe.end = segment->end;
    if (segment->sealed)
        spool_wake_janitor(spool);
}

/* Each segment waits out its own delay. In a flood, the sinks make most of them safe sooner, and
 * those are freed without ever having been written to the disk. */
static void sync_segments_due(struct spool *spool, int64_t time)
{
    /* Later appends have a deadline of their own, and must not keep this pass from ending. */
    uint64_t goal = spool->end;
    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->first >= goal)
            break;
        if (segment->sync_due > time) {
            spool->sync_due = MIN(spool->sync_due, segment->sync_due);
            return;
        }
        if (segment->synced < segment->size)
            sync_segment(spool, segment);
        if (segment->sealed && segment->synced == segment->size && segment->fd >= 0) {
            close(segment->fd);
            segment->fd = -1;
        }
    }
    spool->synced_end = goal;
}

void spool_sync_soon(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    spool->sync_awaited = true;
    spool->sync_due = 0;
    monitor_unlock(&spool->monitor);
    pthread_cond_signal(&spool->syncer_wake);
}

enum spool_safety spool_safety(struct spool *spool, struct spool_range range)
{
    if (!spool->folder || range.first == range.end)
        return SPOOL_SAFE;
    monitor_lock(&spool->monitor);
    bool failed = range.first < spool->unsafe.end && spool->unsafe.first < range.end;
    bool synced = range.end <= spool->synced_end;
    monitor_unlock(&spool->monitor);
    return failed ? SPOOL_SYNC_FAILED : synced ? SPOOL_SAFE : SPOOL_UNSYNCED;
}

void *syncer_run(void *argument)
{
    struct spool *spool = argument;
    monitor_lock(&spool->monitor);
    for (bool last = false; !last;) {
        while (!spool->closing && clock_steady() < spool->sync_due)
            monitor_wait_for(&spool->monitor, &spool->syncer_wake, spool->sync_due);
        last = spool->closing;
        spool->sync_due = NEVER;
        bool awaited = spool->sync_awaited;
        spool->sync_awaited = false;
        sync_segments_due(spool, awaited || last ? NEVER : clock_steady());
        if (awaited)
            spool->on_change(spool->context);
    }
    monitor_unlock(&spool->monitor);
    return NULL;
}
