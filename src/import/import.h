/* One run of `logpond import`: it takes the records of one input after another, and adds those that
 * the store lacks and would keep. */
#pragma once

#include <stdatomic.h>

#include "import/bookmarks.h"
#include "import/import_options.h"
#include "import/overlap.h"

struct import_totals {
    uint64_t records;
    int64_t earliest; /* of their times */
    int64_t latest;
    uint64_t cut_records;
    uint64_t held_records;    /* left out, since the store had them in another way */
    uint64_t expired_records; /* left out, since `keep` would delete them */
    int64_t earliest_expired;
    size_t inputs;       /* that gave records */
    size_t known_inputs; /* that had nothing new */
    size_t skipped_inputs;
    size_t failed_inputs;
};

/* Is called many times a second, with how much of the input in hand is done, from 0 to 1. */
typedef void import_progress_callback(void *context, const struct import_totals *totals,
                                      double done);

/* Set the first five members, and zero the rest. */
struct import {
    struct import_options options;
    struct source_address store; /* to compare inputs with, unless its type is NULL */
    const atomic_bool *interrupted;
    import_progress_callback *show_progress;
    void *context;

    struct import_totals totals;
    struct retention retention;
    bool is_full;         /* more records would pass `keep-size` */
    bool has_failed;      /* the store has failed */
    struct error failure; /* the cause of `has_failed` */

    struct bookmarks *bookmarks;
    struct masker *masker; /* NULL with no masks */

    /* The rest is private. */
    const struct importer_type *type;
    void *importer;
    int64_t floor;
    struct bookmark start; /* of the input in hand */
    struct bookmark mark;
    uint64_t noted_place;
    size_t unnoted_bytes;
    uint64_t records_before;
    int64_t first_received; /* see overlap_first_received */
    bool has_uncommitted;
    unsigned vain_commits;

    /* For the input in hand. */
    struct overlap *overlap; /* or NULL */
    enum { IMPORT_STORING, IMPORT_COMPARING, IMPORT_PASSING_OVER } pass;
    uint64_t record_number; /* within this pass */
    bool has_outgrown;
    int64_t default_time;
    uint64_t leading_records; /* at the start, with that time */
};

/* Waits for any other import into the sink. Close it whether or not this fails. */
bool import_open(struct import *import, const struct importer_type *type, const void *settings);

/* Makes what was added durable, unless the store has failed. */
void import_close(struct import *import);

static inline bool import_may_continue(const struct import *import)
{
    return !import->has_failed && !import->is_full && !atomic_load(import->interrupted);
}

/* Starts on an input, once the caller has said which bookmarks fit it. Gives the one after which
 * to go on. */
struct bookmark import_begin_input(struct import *import);

/* Gives the input's records to import_add, from the bookmark on, and the same ones at each call. A
 * line with no time before it gets `default_time`. */
typedef void import_pass(void *input, int64_t default_time);

/* Makes a pass to find whether the store has all of an input that ends before the bookmark
 * `longer`. If so, it notes the input as imported. `half` says that the input's last record may
 * be cut short. */
bool import_recognize_copy(struct import *import, struct bookmark longer, bool half,
                           import_pass *pass, void *input);

/* Makes a pass to find the records that the store already got in another way, so that the
 * storing pass leaves them out. `age` is when the input was last written. The pass is skipped if
 * the input is too old to overlap, but always runs if `age` is NEVER. */
void import_find_overlap(struct import *import, int64_t age, import_pass *pass, void *input,
                         int64_t default_time);

/* Lets later inputs be compared with all that has been added. */
void import_commit(struct import *import);

/* `after` has the place and the checksums of a bookmark just after the record. */
void import_add(struct import *import, const struct record *record, struct bookmark after);

void import_end_input(struct import *import);
