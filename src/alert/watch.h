/* One alert at work: it is fed records and the passing of time, and hands out notices. It has no
 * thread, clock or file, so the same calls give the same notices. Calls must not overlap.
 *
 * Its time moves with watch_advance and with each record's `received`. A step of over
 * WATCH_LONGEST_STEP is a jump of the clock or a stop of the server, in which no time passes. Only
 * watch_advance and watch_skip turn the clock back. */
#pragma once

#include "alert/alert_settings.h"
#include "base/clock.h"
#include "record/filter/record_index.h"
#include "record/origin.h"

#define WATCH_LONGEST_STEP (3 * SECOND)

/* All of it lasts only for the call that hands it out. */
struct alert_notice {
    const struct alert *alert;
    int64_t time; /* on the wall clock */
    uint8_t severity;
    struct slice message; /* one line */
    struct slice fields;  /* a JSON object: state, count, query, the group's values and more */
};

/* It must not call the watch. */
typedef void alert_notice_handler(void *context, const struct alert_notice *notice);

struct watch;

/* Borrows the alert. */
struct watch *watch_new(const struct alert *alert, alert_notice_handler *handler, void *context);
void watch_free(struct watch *watch);

/* Takes records in the spool's order. Feed every record, matching or not. No set may be empty, and
 * many at once cost less. */
void watch_feed_sets(struct watch *watch, const struct record_set *sets, size_t count);

static inline void watch_feed(struct watch *watch, struct record_set set)
{
    watch_feed_sets(watch, &set, 1);
}

/* Says that all records received before `now` have been fed. Call it about four times a second. */
void watch_advance(struct watch *watch, int64_t now);

/* For replaying history: advances a started watch to `end`, as if the server had run without
 * receiving a record. */
void watch_run_until(struct watch *watch, int64_t end);

/* Takes the place of watch_advance while records cannot arrive, as with a full spool. */
void watch_skip(struct watch *watch, int64_t now);

/* The state is a set of short keys with values. An empty value deletes its key. */
typedef void watch_state_visitor(void *context, struct slice key, struct slice value);

/* Visits what has changed since the last save or restore. With `whole`, it also visits the rest. */
void watch_save(struct watch *watch, bool whole, watch_state_visitor *visit, void *context);

/* Whether more than the time has changed since the last save. */
bool watch_has_changed(const struct watch *watch);

/* Gives a new watch the saved keys, in any order, before any other call. One that is damaged, or
 * was saved under another `query` or `when`, is deleted by the next save. */
void watch_restore(struct watch *watch, struct slice key, struct slice value);

/* A group that is firing. It lasts for the call. */
struct alert_firing {
    struct slice group;  /* such as "ip = 192.0.2.7", or empty */
    struct slice values; /* the same as a JSON object */
    struct slice query;  /* finds its records */
    int64_t since;       /* when it fired, on the wall clock */
    int64_t from;        /* a time of receipt from which to search for its records */
    uint64_t count;
};

typedef void alert_firing_visitor(void *context, const struct alert_firing *firing);

/* Visits up to `most` firing groups, starting with those that fired first. */
void watch_list(struct watch *watch, size_t most, alert_firing_visitor *visit, void *context);

struct watch_counts {
    uint64_t groups;
    uint64_t firing;
    uint64_t evicted; /* groups dropped or refused at the bound on memory, since watch_new */
};

struct watch_counts watch_counts(const struct watch *watch);

/* Forgets the groups that have all these values, each written VALUE or NAME=VALUE, or every group
 * if there are none. A single peer or input also names the silent groups that came that way. One
 * that was firing is resolved. Gives how many there were. */
size_t watch_forget(struct watch *watch, const struct slice *values, size_t count);
