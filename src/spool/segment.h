/* One file of the spool: a header, then batches. It is named after its first position. */
#pragma once

#include <sys/queue.h>

#include "base/stamp.h"
#include "spool/batch.h"
#include "spool/marker.h"

enum { SEGMENT_HEADER_SIZE = 64 };

/* A thinned segment is written under this name. */
#define SEGMENT_DRAFT "thinning.new"

struct segment {
    TAILQ_ENTRY(segment) link;
    uint64_t first; /* it holds positions from `first` up to, but without, `end` */
    uint64_t end;
    uint64_t size;     /* the header and whole batches; readers go no further */
    uint64_t synced;   /* how much of that is on stable storage */
    int64_t sync_due;  /* on the steady clock; 0 if nothing came since its last sync began */
    int64_t sealed_at; /* on the steady clock; 0 if that was before the spool was opened */
    int fd;            /* open at least until it is sealed and synced, else -1 */
    bool sealed;       /* nothing more will be added */
    bool syncing;      /* the syncer is using `fd` without the lock */
    bool is_reserve;   /* it is in the reserve: it holds datagrams that came to a full spool */
    bool was_filled;   /* this run wrote it, up to the full size of a segment */
    bool is_reused;    /* its file was a spare, so older bytes follow its batches */
    bool is_thinned;
    bool being_thinned;
    bool has_bookmarks;
    bool knows_alerts;           /* the next three are known only for the segments of this run */
    uint64_t last_alert;         /* where its last batch of alerts begins, */
    uint64_t alerts_end;         /* where that ends, */
    uint64_t earlier_alerts_end; /* and where the one before it ends; 0 if there is none */
    uint64_t
        unsaved_serial; /* of its last batch with bookmarks, or 0 once the table's file has it */
    size_t thinned_for; /* how many cursors it was thinned for, if that is known */
    size_t weighed_for; /* how many cursors that wait were found to want most of it, or 0 */
    unsigned rewrites;  /* how often its file has been replaced */
};

TAILQ_HEAD(segment_list, segment);

/* Whether it must not be freed yet, since a thread works on it with no lock, or it has the only
 * copy of some bookmarks. */
static inline bool segment_is_busy(const struct segment *segment)
{
    return segment->syncing || segment->being_thinned || segment->unsaved_serial;
}

/* Gives its descriptor, or -1, for the caller to close. */
static inline int segment_take_fd(struct segment *segment)
{
    int fd = segment->fd;
    segment->fd = -1;
    return fd;
}

/* The caller frees the path. */
char *segment_path(const char *folder, uint64_t first);

/* Whether `name` is a segment's, and of which. */
bool segment_parse_name(const char *name, uint64_t *first);

/* A sealed segment's header holds its end and size, which spares the next start reading it all.
 * Sets errno. */
bool segment_write_header(const struct segment *segment, const struct spool_id *id);

/* Fills in `end`, `size` and `sealed` from the header, and the id. Sets the error for a header from
 * a later release. */
enum stamp_check segment_read_header(struct segment *segment, struct spool_id *id, const char *path,
                                     struct error *error);

/* The first position that the file's header names, or `otherwise` if the header is not sound. */
uint64_t segment_first_in_header(int fd, uint64_t otherwise);

/* The salt of a spool, and that of the batches in one of its segments. */
uint32_t segment_spool_salt(const struct spool_id *id);
uint32_t segment_salt(uint32_t spool_salt, uint64_t first);
