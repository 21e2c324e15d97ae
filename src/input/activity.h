/* Who has sent how much, and when last. Each reactor keeps its own, and they are merged to be
 * shown. A zeroed struct is empty. */
#pragma once

#include <stdint.h>
#include <sys/queue.h>

#include "base/name_table.h"

struct traffic {
    struct name_entry entry; /* an input's name, or a sender's address */
    uint64_t records;
    uint64_t bytes;
    int64_t last_heard;
    uint64_t connections; /* open now; only in a merged activity */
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

void activity_count(struct activity *activity, struct slice input, struct slice sender,
                    uint64_t records, uint64_t bytes, int64_t time);
void activity_merge(struct activity *into, const struct activity *from);
void activity_free(struct activity *activity);
