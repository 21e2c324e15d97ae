/* One pass over a source: its parts, and the workers that read them. The calling thread is the
 * first worker, and each further one starts only when there is a part that waits for it. What is
 * read next, and what becomes of the matches, is up to merge.c or gather.c. */
#pragma once

#include <stdalign.h>

#include "base/thread.h"
#include "query/search_private.h"

struct pass;

struct pass_type {
    /* These two are called with the lock held. `work` is called only if `has_work` is true, and
     * calls pass_read. */
    bool (*has_work)(const struct pass *pass);
    void (*work)(struct scan *scan);

    /* Takes a record that passes or is undecided, and returns whether more are wanted. */
    bool (*take)(struct scan *scan, const struct record *record, struct place place,
                 enum filter_verdict verdict, uint64_t count);
};

struct scan {
    alignas(64) struct pass *pass; /* workers share no cache line */
    struct search_reader *reader;
    pthread_t thread;
    void *state; /* the caller's */

    /* These are about the read in hand. */
    struct query query;
    bool tests_places;
    void *output;
    bool wants_more;
    bool was_stopped; /* by a cancellation or the deadline */
    bool has_advanced;
    struct place advanced; /* it has read as far as this */
    uint64_t undecided;
    struct damage damage;
};

struct pass {
    const struct pass_type *type;
    struct search *search;
    struct query query;
    char *host; /* the query's, with a NUL */
    int64_t deadline;
    search_state_maker *make_state; /* or NULL */
    void *state_context;

    struct part *parts;
    size_t part_count;
    size_t part_capacity;
    uint64_t records;
    int64_t started;
    int64_t progress_due;

    atomic_bool has_read_a_part;
    atomic_bool is_over;

    alignas(64) struct monitor monitor; /* guards the rest */
    bool has_failed;                    /* no more reads begin */
    struct error error;
    uint64_t records_done;
    size_t idle_count;
    size_t scan_count;
    struct scan scans[SEARCH_MOST_WORKERS];
};

/* Asks the source for the parts to read. The caller sets the members from `type` to
 * `state_context`, except `host`, and zeroes the others. Call pass_end even if this fails. */
bool pass_begin(struct pass *pass, struct error *error);

/* Stops the workers, and waits for them. */
void pass_end(struct pass *pass);

/* Fails with ECANCELED if the search is cancelled. */
bool pass_is_wanted(const struct pass *pass, struct error *error);

/* Sets ETIMEDOUT, and returns false. */
bool pass_time_out(struct error *error);

/* The rest are called with the lock held. */

/* If there is work, wakes an idle worker or starts a new one. */
void pass_recruit(struct pass *pass);

/* Reads the part by the scan's `query`, and releases the lock meanwhile. A failure fails the whole
 * pass. */
bool pass_read(struct scan *scan, const struct part *part);

/* For the calling thread: reads one part if it can, and otherwise waits for a change. */
void pass_help(struct pass *pass);
