/* One path of a file sink, and the lines on their way to it.
 *
 * `length` counts the bytes that belong to records already written. After a crash the file may be
 * longer than that: those bytes are compared with the lines as they are made again, and skipped if
 * equal. Holes among them are filled, and lines that are not made again are passed over. A file is
 * never truncated, so from the first line that it lacks, all are appended: a duplicate is better
 * than a loss. */
#pragma once

#include <sys/queue.h>

#include "base/name_table.h"
#include "sink/file/checkpointer.h"
#include "sink/file/ledger_entry.h"
#include "sink/file/owner.h"

struct log_file {
    struct name_entry entry; /* the part of `path` below the folder */
    struct buffer pending;   /* whole lines */
    uint64_t pending_from;   /* the position of the first */
    uint64_t settled;        /* records before this are safely stored, and are not written again */
    uint64_t length;
    uint64_t surplus; /* bytes past `length`, still to be compared */
    struct time_range received;
    uint64_t order; /* struct ledger_entry explains this and `source` */

    struct buffer writing; /* the lines before `pending`, which the appender may be writing */
    size_t memory;         /* the capacity of both buffers, as the set has counted it */
    char *path;
    char *source;      /* or NULL */
    char *moved_to;    /* where another program has put the file that holds the surplus, or NULL */
    bool is_changed;   /* another program changed it, and the new length has been accepted */
    int fd;            /* -1 while closed */
    uint64_t inode;    /* 0 while there is no file */
    uint64_t edition;  /* of the reserved paths, when it was last opened; 0 if that failed */
    bool is_permanent; /* the sink holds on to it, so it is never removed from its set */
    bool adopted;      /* see LEDGER_ADOPTED */
    int64_t checked;   /* when the path was last looked at, on the steady clock */
    bool blocked;      /* it could not be opened, so its records go to the overflow file */
    bool is_reported;  /* the operator has been told that it is blocked */
    uint64_t checkpoint;  /* the position of the last checkpoint that included it */
    bool name_is_safe;    /* a checkpoint has been asked to sync its folder */
    bool dirty;           /* written since the last checkpoint was asked for */
    int64_t rotate_after; /* on the steady clock: set when a rotation has failed */

    TAILQ_ENTRY(log_file) open_link;
    STAILQ_ENTRY(log_file) pending_link;
    LIST_ENTRY(log_file) dirty_link;
};

/* Nothing is opened or made yet. */
struct log_file *log_file_new(const struct log_folder *folder, struct slice path);
void log_file_free(struct log_file *file);

/* For a closed file: takes what a ledger holds for the path, and compares it with the disk. */
void log_file_load(struct log_file *file, const struct owner *owner,
                   const struct ledger_entry *entry);

/* Takes `size` as the length of a closed file, when the ledger cannot explain that size. For
 * retention, the file's contents then count as just received. */
void log_file_accept_size(struct log_file *file, uint64_t size);

void log_file_sign(const struct log_file *file, const struct owner *owner);

static inline bool log_file_may_rotate(const struct log_file *file)
{
    return !file->rotate_after || clock_steady() >= file->rotate_after;
}

enum log_file_state {
    LOG_FILE_KNOWN,
    LOG_FILE_CHANGED, /* new, or changed from outside: store its entry before writing to it */
    LOG_FILE_FAILED
};

/* Opens and locks the path, or looks again at where it leads. With `replaying`, bytes past the
 * known length may be the sink's own. `confirmed` is the position of the last finished checkpoint.
 */
enum log_file_state log_file_check(struct log_file *file, const struct owner *owner,
                                   struct checkpointer *checkpointer, bool replaying,
                                   uint64_t confirmed, struct error *error);

/* log_file_is_unsynced tells whether some of the file's lines may not be on stable storage, and
 * log_file_sync puts them there. */
bool log_file_is_unsynced(const struct log_file *file, uint64_t confirmed);
bool log_file_sync(const struct log_file *file, const struct log_folder *folder,
                   struct checkpointer *checkpointer, struct error *error);

/* Writes the pending lines to the open file, as far as it does not hold them already. */
bool log_file_write(struct log_file *file, struct error *error);

struct ledger_entry log_file_entry(const struct log_file *file, uint64_t position);

void log_file_close(struct log_file *file);
