#include "spool/syncer.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/janitor.h"
#include "spool/spool_thread.h"
#include "spool/spool_writer.h"

/* This is half of the promised second, which leaves the other half to the disk. */
#define SYNC_DELAY (500 * MILLISECOND)

struct syncer {
    struct spool_thread thread;
    int64_t due; /* on the steady clock; NEVER while all is synced */
    bool is_awaited;
    uint64_t synced_end;
    struct spool_range unsafe; /* covers every sync that has failed */
};

struct syncer *syncer_new(void)
{
    struct syncer *syncer = memory_zeroed(sizeof *syncer);
    syncer->due = NEVER;
    spool_thread_init(&syncer->thread);
    return syncer;
}

void syncer_free(struct syncer *syncer)
{
    spool_thread_destroy(&syncer->thread);
    free(syncer);
}

/* Unlocks meanwhile, and `syncing` keeps the segment and its descriptor. Only the bytes that were
 * published before the sync began count as synced. */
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
    if (!synced) {
        diag_limited(&limit, DIAG_ERROR, "%s; a power cut could lose the newest records",
                     error.text);
        /* The kernel reports a lost write once, so a second sync would prove nothing. All that the
         * file holds counts as unsafe, and what comes next goes to a new one. */
        spool_writer_seal(spool, segment->first);
    }

    monitor_lock(&spool->monitor);
    struct spool_range *unsafe = &spool->syncer->unsafe;
    if (!synced)
        *unsafe = (struct spool_range){unsafe->end ? unsafe->first : segment->first, segment->end};
    segment->syncing = false;
    segment->synced = size;
    if (segment->sealed)
        janitor_wake(spool);
}

/* Each segment waits out its own delay. In a flood, the sinks make most of them safe sooner, and
 * those are freed without ever having been written to the disk. */
static void sync_segments_due(struct spool *spool, int64_t time)
{
    struct syncer *syncer = spool->syncer;
    /* Later appends have a deadline of their own, and must not keep this pass from ending. */
    uint64_t goal = spool->end;
    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->first >= goal)
            break;
        if (segment->sync_due > time) {
            syncer->due = MIN(syncer->due, segment->sync_due);
            return;
        }
        if (segment->synced < segment->size)
            sync_segment(spool, segment);
    }
    syncer->synced_end = goal;
}

/* Closes the file of one segment that needs no more writes or syncs, if there is one. */
static bool close_finished_file(struct spool *spool)
{
    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->fd >= 0 && segment->sealed && segment->synced == segment->size &&
            !segment->being_thinned) {
            spool_close_descriptor(spool, segment_take_fd(segment));
            return true;
        }
    }
    return false;
}

static void *run(void *argument)
{
    struct spool *spool = argument;
    struct syncer *syncer = spool->syncer;
    monitor_lock(&spool->monitor);
    for (bool is_last = false; !is_last;) {
        while (!syncer->thread.is_stopping && clock_steady() < syncer->due)
            monitor_wait_for(&spool->monitor, &syncer->thread.wake, syncer->due);
        is_last = syncer->thread.is_stopping;
        syncer->due = NEVER;
        bool is_awaited = syncer->is_awaited;
        syncer->is_awaited = false;
        sync_segments_due(spool, is_awaited || is_last ? NEVER : clock_steady());
        if (is_awaited)
            spool_report_change(spool);
        while (close_finished_file(spool))
            continue;
    }
    monitor_unlock(&spool->monitor);
    return NULL;
}

bool syncer_start(struct spool *spool, struct error *error)
{
    return spool_thread_start(&spool->syncer->thread, "spool sync", run, spool, error);
}

void syncer_stop(struct spool *spool)
{
    spool_thread_stop(&spool->syncer->thread, spool);
}

void syncer_schedule(struct spool *spool)
{
    struct syncer *syncer = spool->syncer;
    if (syncer->due == NEVER) {
        syncer->due = clock_steady() + SYNC_DELAY;
        pthread_cond_signal(&syncer->thread.wake);
    }
}

void syncer_note_append(struct spool *spool, struct segment *segment)
{
    if (!segment->sync_due)
        segment->sync_due = clock_steady() + SYNC_DELAY;
    syncer_schedule(spool);
}

void spool_sync_soon(struct spool *spool)
{
    struct syncer *syncer = spool->syncer;
    monitor_lock(&spool->monitor);
    syncer->is_awaited = true;
    syncer->due = 0;
    monitor_unlock(&spool->monitor);
    pthread_cond_signal(&syncer->thread.wake);
}

enum spool_safety spool_safety(struct spool *spool, struct spool_range range)
{
    if (!spool->folder || range.first == range.end)
        return SPOOL_SAFE;
    monitor_lock(&spool->monitor);
    bool failed = spool_range_overlap(range, spool->syncer->unsafe) > 0;
    bool synced = range.end <= spool->syncer->synced_end;
    monitor_unlock(&spool->monitor);
    return failed ? SPOOL_SYNC_FAILED : synced ? SPOOL_SAFE : SPOOL_UNSYNCED;
}
