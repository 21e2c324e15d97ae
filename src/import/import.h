/* One run of `logpond import`: it takes the records of one input after another, and adds those that
 * the store lacks and would keep. */
#pragma once

#include <stdatomic.h>

#include "import/bookmarks.h"
#include "import/import_options.h"

struct import_totals {
    uint64_t records;
    int64_t earliest; /* of their times */
    int64_t latest;
    uint64_t cut_records;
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

/* Set the first four members, and zero the rest. */
struct import {
    struct import_options options;
    const atomic_bool *interrupted;
    import_progress_callback *show_progress;
    void *context;

    struct import_totals totals;
    struct retention retention;
    bool is_full;         /* more records would pass `keep-size` */
    bool has_failed;      /* the store did, */
    struct error failure; /* for this reason */

    struct bookmarks *bookmarks;

    /* The rest is private. */
    const struct importer_type *type;
    void *importer;
    int64_t floor;
    struct bookmark start; /* of the input in hand */
    struct bookmark mark;
    uint64_t noted_place;
    size_t unnoted_bytes;
    uint64_t records_before;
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

/* `place` and `sum` are those of a bookmark just after the record. */
void import_add(struct import *import, const struct record *record, uint64_t place, uint32_t sum);

void import_end_input(struct import *import);
