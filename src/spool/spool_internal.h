/* What the spool's own files share. Each part that `struct spool` points to has one owner, the
 * module of that name, and its struct is private.
 *
 * The order of locks. A thread that holds one of these may take only those further down.
 *
 *  1. A sink's own locks: those of its runner, its counts, its health and its set-aside file. The
 *     last is held while that file is written, and across spool_skip.
 *  2. The writer's lock (spool_writer.c), held across the writes of an append or a seal. Readers,
 *     cursors and the status never take it.
 *     A cursor's file lock (cursor.c), held to save that one cursor. No thread holds both.
 *     The lock of the bookmarks (bookmark_table.c) may be taken under the writer's. No other is
 *     taken under it.
 *  3. The spool's `monitor`. It guards the segments and whatever changes in the parts, unless their
 *     owner says otherwise. It is never held across disk work, a diagnostic or `on_change`.
 *
 * No lock of the spool is taken under the pipeline's monitor, which is released for every read of
 * the spool, nor under the lock of the generations, nor under the one that lets only one reader
 * copy damaged bytes (segment_scan.c). None of those three is taken under another, or under 2 or 3.
 *
 * In the spool's internal headers, a function needs the monitor held unless it says otherwise. One
 * that "unlocks meanwhile" returns with it held again, and any segment may have gone by then. */
#pragma once

#include "base/thread.h"
#include "spool/segment.h"
#include "spool/spool.h"

struct spool {
    /* These do not change once it is open. */
    char *folder; /* NULL if temporary */
    int folder_fd;
    struct spool_id id;
    char id_text[2 * sizeof(struct spool_id) + 1];
    uint32_t salt;
    void (*on_change)(void *context);
    void *context;

    struct positions *positions;
    struct spool_writer *writer;
    struct space *space;
    struct cursor_list *cursors;
    struct delivered *delivered;
    struct spares *spares;
    struct syncer *syncer;
    struct janitor *janitor;
    struct bookmark_table *bookmarks;

    /* Readers wait on the monitor for a change in these. */
    struct monitor monitor;
    struct segment_list segments;
    _Atomic uint64_t end; /* only the writer changes it, and it may be read with no lock */
    /* Sinks read no further, since a batch with bookmarks lies here that is not synced yet. It is
     * UINT64_MAX if there is none. Only the syncer's module changes it. */
    uint64_t withheld_from;
    LIST_HEAD(, headway) headways;
    uint64_t nudges;
    bool finished;
};

/* The folder that the segments are in, even if they have no names. It needs no lock. */
const char *spool_storage_folder(const struct spool *spool);

enum { SEGMENT_CHANGED = -2 };

/* Gives the caller its own descriptor for a segment, or -1 and sets errno. It may unlock meanwhile,
 * and gives SEGMENT_CHANGED if the segment may have gone or have another file by then. */
int spool_open_segment(struct spool *spool, const struct segment *segment);

/* Closes a descriptor that no segment has any more. Unlocks meanwhile. */
void spool_close_descriptor(struct spool *spool, int fd);

/* Calls `on_change`. Unlocks meanwhile. */
void spool_report_change(struct spool *spool);

/* Takes the monitor, and calls `step` until it returns false. Tells whether it ever did anything.
 */
bool spool_repeat(struct spool *spool, bool (*step)(struct spool *));
