/* What a file sink knows for certain about one path. A list of entries is kept in its stored
 * form. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* The numbers are stored. */
enum ledger_entry_kind {
    LEDGER_LIVE = 0,    /* a file that the sink made */
    LEDGER_ADOPTED = 1, /* one that held something before, and so is not the sink's to delete */
    LEDGER_ROTATED = 2, /* a rotated file, perhaps with a compressor's suffix */
    LEDGER_GONE = 3     /* the path is forgotten at the next rewrite */
};

/* The lowest and the highest time of receipt. A clock that was set may give them in any order. */
struct time_range {
    int64_t first;
    int64_t last;
};

static inline void time_range_widen(struct time_range *range, int64_t time)
{
    range->first = time < range->first ? time : range->first;
    range->last = time > range->last ? time : range->last;
}

/* "This path's records before `position` are on stable storage. Those from there on follow the
 * first `length` bytes of the file with this inode." */
struct ledger_entry {
    struct slice path; /* absolute */
    uint64_t sequence; /* a later entry has a higher one, whichever is stored first */
    uint64_t inode;
    uint64_t length;
    uint64_t position;
    struct time_range received;
    enum ledger_entry_kind kind;
    uint64_t order;      /* higher for a file that was written to later */
    bool is_blocked;     /* the path's records from `position` on go to the overflow file */
    struct slice source; /* whose records it holds, as a rule a host; empty if that is not known */
};

void ledger_entry_append(const struct ledger_entry *entry, struct buffer *list);

/* Takes the first entry off a list. It borrows from the list's bytes. */
bool ledger_entry_next(struct slice *list, struct ledger_entry *entry);

/* The entries of a list in the order that a qsort comparison gives, for the caller to free. */
struct ledger_entry *ledger_entry_sort(struct slice list,
                                       int (*compare)(const void *, const void *), size_t *count);

/* Appends the newest entry of each path in `list` to `out`, unless it is LEDGER_GONE. */
void ledger_entry_keep_newest(struct slice list, struct buffer *out);
