/*
 * Counts the traffic of each input and each sender. Each reactor keeps its own counts, which are
 * merged for the status. A zeroed struct is empty.
 */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "base/name_table.h"
#include "input/rate/trend.h"
#include "net/address.h"

struct traffic {
    struct name_entry entry; /* an input's name, or a sender's address */
    uint64_t records;
    uint64_t bytes;
    int64_t last_heard;
    uint64_t connections; /* open now; only in a merged activity */
    uint64_t dropped;     /* records over a sender's rate */
    int64_t limited_at;   /* when that rate last held it back, on the steady clock; or 0 */

    /* These three belong to surge_watch.c. */
    uint64_t watched_records;
    int64_t watched_at;
    struct trend trend;

    TAILQ_ENTRY(traffic) link;
    char name[];
};

struct traffic_table {
    struct name_table names;
    TAILQ_HEAD(, traffic) by_age; /* the one heard longest ago first */
};

/* Past this many, each new name takes the place of the one heard longest ago. */
enum { TRAFFIC_MOST_NAMES = 4096 };

struct activity {
    struct traffic_table inputs;
    struct traffic_table senders;
};

/* The entry for that name, made if need be. It is valid until the next is made. */
struct traffic *traffic_table_entry(struct traffic_table *table, struct slice name);

/* The same, and marks the entry as the newest, so that it is evicted last. */
struct traffic *traffic_table_touch(struct traffic_table *table, struct slice name);
void traffic_table_free(struct traffic_table *table);

/* Whether a sender's rate has held it back within the last minute. */
bool traffic_is_limited(const struct traffic *traffic);

/* Counts the records for both the input and the sender, and returns the sender's entry. */
struct traffic *activity_count(struct activity *activity, struct slice input, struct slice sender,
                               uint64_t records, uint64_t bytes, int64_t time);
void activity_note_limited(struct activity *activity, const char *input, const struct address *peer,
                           uint64_t dropped);
void activity_merge(struct activity *into, const struct activity *from);
void activity_free(struct activity *activity);
