/* The only queue: append-only segment files of checksummed batches. Inputs append to it, each
 * sink has a cursor in it, and a segment goes once no cursor needs it.
 *
 * Every record has a position. Positions rise, have gaps, and are never used twice under one id.
 * What is appended is in the file at once, so it outlives the process, and a thread of the
 * spool's own has it on stable storage within a second. Any thread may call, except to open and
 * close. Only spool_append, spool_has_room and spool_skip wait for the disk. spool_internal.h
 * has the order of locks. */
#pragma once

#include "base/error.h"
#include "spool/batch.h"

struct spool;

struct spool_options {
    const char *folder; /* NULL for a spool of unnamed files, which leaves nothing behind */
    uint64_t size;
    /* Called from one of the spool's threads when an append that was refused may now succeed, and
     * after a sync that was asked for. */
    void (*on_change)(void *context);
    void *context;
};

/* Locks the folder against a second server, and recovers what a crash left. */
struct spool *spool_open(const struct spool_options *options, struct error *error);

/* Syncs, saves the cursors and frees what has been delivered. Readers must not be used after it,
 * but a thread that could not be stopped may still hold one. */
void spool_shut_down(struct spool *spool);

/* Shuts down if that is still to do, and frees the cursors too. Accepts NULL. */
void spool_close(struct spool *spool);

enum spool_append { SPOOL_APPENDED, SPOOL_FULL, SPOOL_FAILED };

/* Appends all of a batch with one write, or none of it, and never waits for a sync. The caller
 * keeps a refused batch and offers it again. The error says why, for a full spool too.
 *
 * While the spool is full, a batch that `cannot_wait` goes to a reserve. The oldest records there
 * make way as soon as all but the stuck and the slow sinks have them. A sink counts as slow once it
 * has kept a batch waiting until that `is_urgent`, while another sink was ready for it.
 *
 * A batch that `is_of_alerts` is taken until the spool is well past full, and is never given up. */
enum spool_append spool_append(struct spool *spool, struct batch_builder *batch,
                               struct error *error);

/* Whether the disk is not full and the spool has room for `length` more bytes, or for half of
 * its size if that is less. If not, this asks for room as a refused append does, and the error
 * says why. */
bool spool_has_room(struct spool *spool, size_t length, struct error *error);

/* The positions from `first` up to, but without, `end`. */
struct spool_range {
    uint64_t first;
    uint64_t end;
};

/* How many positions are in both. */
static inline uint64_t spool_range_overlap(struct spool_range a, struct spool_range b)
{
    uint64_t first = a.first > b.first ? a.first : b.first;
    uint64_t end = a.end < b.end ? a.end : b.end;
    return end > first ? end - first : 0;
}

/* Starts a sync now, or as soon as the one under way has ended. */
void spool_sync_soon(struct spool *spool);

enum spool_safety { SPOOL_UNSYNCED, SPOOL_SAFE, SPOOL_SYNC_FAILED };

/* Whether appended records would outlast a power cut. A temporary spool promises nothing, and so
 * has nothing to wait for. */
enum spool_safety spool_safety(struct spool *spool, struct spool_range range);

/* Lets appends go past the spool's size, so that a stop can take in what senders have written. */
void spool_lift_limit(struct spool *spool);

/* Says that nothing more will be appended, so that readers stop waiting. */
void spool_finish(struct spool *spool);

/* Ends every spool_reader_wait, and the next one of any reader that is about to wait. */
void spool_nudge_readers(struct spool *spool);

/* What the spool holds beyond a smaller size stays until it is delivered. */
void spool_resize(struct spool *spool, uint64_t size);

struct spool_usage {
    uint64_t bytes;
    uint64_t limit;
    uint64_t appended; /* records, since it was opened */
};

struct spool_usage spool_usage(struct spool *spool);

/* The position that the next record will get. */
uint64_t spool_end(struct spool *spool);

/* The lowest position that it still holds, or its end if it holds none. */
uint64_t spool_first(struct spool *spool);

/* A stretch is a range of records within one segment, with what is known of the alerts in it. */
struct spool_stretch {
    struct spool_range range;
    bool has_no_alerts; /* it is known to hold no record that an alert raised */
    bool is_growing;    /* it reaches the end of the segment that is being written */
};

/* The stretch that has the first record from `position` on. It is empty if there is none. */
struct spool_stretch spool_stretch_at(struct spool *spool, uint64_t position);

/* Sets aside `count` fresh positions, from `*first` on, that no record will ever get. They are in
 * no cursor's backlog, and readers that are caught up wake and move past them. */
bool spool_skip(struct spool *spool, uint64_t count, uint64_t *first, struct error *error);

/* Whether sinks should confirm early, so that their segments can go. */
bool spool_is_crowded(struct spool *spool);

/* Whether an append has been refused, and no room has been made since. */
bool spool_is_full(struct spool *spool);

/* The spool's id, as 32 hexadecimal digits. */
const char *spool_id(const struct spool *spool);
