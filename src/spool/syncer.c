#include "spool/syncer.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/bookmark_table.h"
#include "spool/bookmarks.h"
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

    uint64_t serial; /* of the last batch with bookmarks */
    _Atomic uint64_t synced_serial;
    uint64_t next_withheld; /* what the spool's `withheld_from` will be after the pass under way */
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

/* Writes and syncs a segment's unsynced bytes again after a failed sync. A network sender is
 * told of the failure and sends again, but an input with bookmarks would never read the records
 * again. The bytes can usually still be read from the file. Unlocks meanwhile. */
static void write_again(struct spool *spool, const struct segment *segment)
{
    uint64_t from = segment->synced;
    uint64_t size = segment->size;
    monitor_unlock(&spool->monitor);
    struct buffer bytes = {0};
    if (files_read_at(segment->fd, &bytes, size - from, from) &&
        files_write_at(segment->fd, buffer_slice(&bytes), from) && fdatasync(segment->fd) == 0)
        (void)fsync(spool->folder_fd); /* the first failure has been reported */
    buffer_free(&bytes);
    monitor_lock(&spool->monitor);
}

/* Unlocks meanwhile, while `syncing` keeps the segment from being freed and its descriptor open.
 * Only the bytes that were published before the sync began count as synced. */
static void sync_segment(struct spool *spool, struct segment *segment)
{
    static struct diag_limit limit;
    uint64_t size = segment->size;
    bool is_new = segment->synced == 0;
    segment->syncing = true;
    segment->sync_due = 0;
    monitor_unlock(&spool->monitor);

    /* A new file's data is safe only once its name is. The name goes first, or a power cut could
     * leave new bytes in a reused file under its old name, where they would pass for damage. */
    struct error error;
    bool synced = ((!is_new || fsync(spool->folder_fd) == 0) && fdatasync(segment->fd) == 0) ||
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
    if (!synced && segment->has_bookmarks)
        write_again(spool, segment);
    segment->syncing = false;
    segment->synced = size;
    if (segment->sealed)
        janitor_wake(spool);
}

/* Each segment is synced only when its own delay is over. In a flood, the sinks confirm most
 * segments sooner, and those are freed without ever having been written to the disk. */
static void sync_segments_due(struct spool *spool, int64_t time)
{
    struct syncer *syncer = spool->syncer;
    /* Later appends have a deadline of their own, and must not keep this pass from ending. */
    uint64_t goal = spool->end;
    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->first > goal)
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

/* Sinks get the records that came with bookmarks only after this sync. Otherwise a sink could
 * store records that a power cut then takes from the spool, and the input, set back to an older
 * bookmark, would send them again.
 *
 * The records are released even if the sync and its retry both fail. They can still be read, and
 * the sinks are then the quickest way to stable storage. */
static void sync_all_segments(struct spool *spool)
{
    struct syncer *syncer = spool->syncer;
    uint64_t serial = syncer->serial;
    syncer->next_withheld = UINT64_MAX;
    sync_segments_due(spool, NEVER);
    syncer->synced_serial = serial;
    if (spool->withheld_from != syncer->next_withheld) {
        spool->withheld_from = syncer->next_withheld;
        monitor_wake(&spool->monitor);
        janitor_wake(spool);
    }
}

static bool must_save_bookmarks(const struct spool *spool)
{
    const struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->sealed && segment->unsaved_serial)
            return true;
    }
    return false;
}

/* Unlocks meanwhile. The copy is taken first and written after a sync, so the file is never ahead
 * of the records. Until it is in place the segments stay, and a start reads them again. */
static void save_bookmarks(struct spool *spool)
{
    static struct diag_limit limit;
    struct buffer copy = {0};
    monitor_unlock(&spool->monitor);
    uint64_t serial = bookmark_table_copy(spool, &copy);
    monitor_lock(&spool->monitor);
    sync_all_segments(spool);
    monitor_unlock(&spool->monitor);
    struct error error;
    bool saved = bookmark_table_save(spool, buffer_slice(&copy), &error);
    if (!saved)
        diag_limited(&limit, DIAG_WARNING, "%s; the spool keeps its segments meanwhile",
                     error.text);
    buffer_free(&copy);
    monitor_lock(&spool->monitor);

    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (saved && segment->unsaved_serial <= serial)
            segment->unsaved_serial = 0;
    }
    if (!saved)
        syncer_schedule(spool);
    janitor_wake(spool);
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
        if (is_awaited || is_last)
            sync_all_segments(spool);
        else
            sync_segments_due(spool, clock_steady());
        if (is_awaited)
            spool_report_change(spool);
        if (must_save_bookmarks(spool))
            save_bookmarks(spool);
        while (close_finished_file(spool))
            continue;
    }
    monitor_unlock(&spool->monitor);
    return NULL;
}

bool syncer_start(struct spool *spool, struct error *error)
{
    struct syncer *syncer = spool->syncer;
    syncer->synced_serial = syncer->serial = bookmark_table_serial(spool);
    if (must_save_bookmarks(spool))
        syncer->due = 0;
    return spool_thread_start(&syncer->thread, "spool sync", run, spool, error);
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

static void ask_for_sync(struct syncer *syncer)
{
    syncer->is_awaited = true;
    syncer->due = 0;
}

void syncer_hurry(struct spool *spool)
{
    ask_for_sync(spool->syncer);
    pthread_cond_signal(&spool->syncer->thread.wake);
}

void syncer_note_bookmarks(struct spool *spool, struct segment *segment, uint64_t serial,
                           struct spool_range records)
{
    struct syncer *syncer = spool->syncer;
    if (!spool->folder)
        return;
    segment->has_bookmarks = true;
    segment->unsaved_serial = syncer->serial = serial;
    if (records.end > records.first) {
        spool->withheld_from = MIN(spool->withheld_from, records.first);
        syncer->next_withheld = MIN(syncer->next_withheld, records.first);
    }
    syncer_hurry(spool);
}

uint64_t syncer_synced_serial(const struct spool *spool)
{
    return spool->syncer->synced_serial;
}

bool spool_bookmarks_are_safe(struct spool *spool, uint64_t serial)
{
    return !spool->folder || serial <= syncer_synced_serial(spool);
}

void spool_sync_soon(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    ask_for_sync(spool->syncer);
    monitor_unlock(&spool->monitor);
    pthread_cond_signal(&spool->syncer->thread.wake);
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
