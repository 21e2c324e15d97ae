/* What the spool's own files share. `monitor` guards every member that changes after spool_open,
 * in the spool, its segments and its cursors. */
#pragma once

#include "base/thread.h"
#include "spool/cursor.h"
#include "spool/segment.h"
#include "spool/spool.h"

/* The values in a cursor's marker, and in the spool's. */
enum {
    CURSOR_POSITION,
    CURSOR_BORN,
    CURSOR_UNTIL,
    CURSOR_OFFER_LIMIT,
    CURSOR_RECEIPT_POSITION,
    CURSOR_RECEIPT_SERIAL
};
enum { IDENTITY_RESERVED };

struct cursor {
    TAILQ_ENTRY(cursor) link;
    struct spool *spool;
    char *name;
    _Atomic uint64_t position; /* it needs the records from here... */
    uint64_t until;            /* ...up to here: UINT64_MAX, unless its sink has been removed */
    uint64_t born;
    uint64_t offer_limit;
    struct cursor_receipt receipt;
    uint64_t offered;
    uint64_t passed;
    bool may_skip;
    bool is_stuck;
    bool is_slow;        /* datagrams pass it by until it has caught up: see lag.c */
    bool has_file;       /* guarded like `saved` */
    struct marker saved; /* guarded by the spool's cursor_files, not its monitor */
};

struct weak_cursor {
    LIST_ENTRY(weak_cursor) link;
    struct spool *spool;
    struct spool_reader *reader;
    uint64_t position;
    bool interrupted;
};

struct spool {
    char *folder; /* NULL if temporary */
    int folder_fd;
    void (*on_change)(void *context);
    void *context;
    struct marker identity;
    uint32_t salt;
    char id_text[2 * sizeof(struct spool_id) + 1];
    uint64_t start;       /* `end`, when it was opened */
    uint64_t earlier_end; /* where the run before ended, as far as its files tell */
    struct buffer skips;  /* a struct spool_range for each spool_skip */

    struct monitor monitor; /* wakes readers */
    TAILQ_HEAD(segment_list, segment) segments;
    TAILQ_HEAD(, cursor) cursors;
    _Atomic uint64_t limit;
    uint64_t segment_size; /* for the newest */
    _Atomic uint64_t used; /* bytes in all segments */
    _Atomic uint64_t end;
    uint64_t appended; /* records, since it was opened */
    bool unbounded;
    unsigned marks_passed; /* of those at which it warns */
    uint64_t bypass_used;  /* the part of `used` that is in bypass segments */
    _Atomic bool room_wanted;
    bool bypass_wanted;
    bool disk_is_full;
    bool finished;
    uint64_t nudges;
    bool closing;

    struct segment_list delivered; /* in order; see delivered.c */
    uint64_t delivered_size;
    size_t delivered_count;
    LIST_HEAD(, weak_cursor) weak_cursors;

    pthread_t syncer;
    pthread_cond_t syncer_wake;
    int64_t sync_due; /* on the steady clock; NEVER while all is synced */
    bool sync_awaited;
    uint64_t synced_end;
    struct spool_range unsafe; /* covers every sync that has failed */
    bool has_syncer;

    pthread_t janitor;
    pthread_cond_t janitor_wake; /* and the thinner */
    int64_t cursors_due;         /* likewise, for saving the cursors */
    bool has_janitor;

    pthread_mutex_t appending;    /* taken before the monitor, to write or seal a segment */
    pthread_mutex_t cursor_files; /* taken before the monitor, to write or remove a cursor */
};

/* A thinned segment is written under this name. */
#define THINNING_DRAFT "thinning.new"

static inline void spool_wake_janitor(struct spool *spool)
{
    pthread_cond_broadcast(&spool->janitor_wake);
}

/* A removed sink will not take its backlog either. */
static inline bool cursor_is_stuck(const struct cursor *cursor)
{
    return cursor->is_stuck || cursor->until != UINT64_MAX;
}

/* spool.c: the folder that the segments are in, even if they have no names. */
const char *spool_storage_folder(const struct spool *spool);
/* With the lock held. */
void spool_announce_room(struct spool *spool);
void spool_seal(struct spool *spool);
bool spool_reserve_positions(struct spool *spool, bool create, struct error *error);

/* recovery.c: loads the identity and the segments. */
bool recovery_run(struct spool *spool, struct error *error);

/* cursor.c */
bool cursors_load(struct spool *spool, struct error *error);
void cursors_save(struct spool *spool);
void cursors_free(struct spool *spool);
/* With the lock held. */
uint64_t cursor_records_in(const struct cursor *cursor, const struct segment *segment);
uint64_t cursor_backlog_locked(const struct cursor *cursor);
bool cursors_hold(const struct spool *spool, const struct segment *segment);

/* spool_reader.c: a reader that sees delivered segments too. */
struct spool_reader *spool_reader_new_weak(struct spool *spool, uint64_t position);

/* delivered.c, with the lock held. Takes the descriptor of a segment that is about to be freed, if
 * there is room to keep it. */
void delivered_keep(struct spool *spool, struct segment *segment);
/* These return whether they freed anything. The first drops the lock meanwhile. */
bool delivered_trim(struct spool *spool);
bool delivered_drop_all(struct spool *spool);

/* space.c */
uint64_t space_free_on_disk(const struct spool *spool);
bool space_check_limit(const struct spool *spool, size_t length, bool bypass, struct error *error);
bool space_plan_segment(struct spool *spool, size_t length, bool bypass, struct error *error);
void space_preallocate(const struct spool *spool, int fd);
void space_warn(struct spool *spool);
/* A segment for the caller to free now, or NULL. */
struct segment *space_choose_victim(struct spool *spool);

/* The bodies of the two threads. Each finishes its work once more when `closing` is set. */
void *syncer_run(void *argument);
void *janitor_run(void *argument);

/* janitor.c: removes the segments that no cursor needs. */
void janitor_free_segments(struct spool *spool);
