/* Groups of records, each with a key and a state for every aggregate. */
#pragma once

#include "query/aggregate/aggregate.h"

/* What each group works out. */
struct group_shape {
    struct aggregate aggregates[TABLE_MOST_COLUMNS];
    size_t offsets[TABLE_MOST_COLUMNS + 1]; /* of their states, in words; the last is the end */
    size_t count;
};

void group_shape_add(struct group_shape *shape, struct aggregate aggregate);

struct group {
    struct slice key;
    uint64_t hash; /* of the key, with a seed that differs from run to run */
    uint64_t records;
    uint64_t states[];
};

static inline void *group_state(const struct group_shape *shape, struct group *group, size_t index)
{
    return group->states + shape->offsets[index];
}

/* About how much memory the group takes, with its share of the table. */
size_t group_bytes(const struct group_shape *shape, struct group *group);

/* Start with only the shape set. */
struct groups {
    const struct group_shape *shape;
    struct group **list; /* the caller may reorder it */
    size_t count;
    size_t bytes; /* the sum of group_bytes */

    size_t capacity;
    struct group_slot *slots; /* a hash table, with half as many places again as the list */
    struct arena memory;
};

/* Leaves them empty, with the same shape. */
void groups_free(struct groups *groups);

/* The group with that key, which is made if it is new. */
struct group *groups_get(struct groups *groups, struct slice key);

/* Adds a group of the same shape to the one with that key. */
void groups_merge(struct groups *groups, struct slice key, struct group *from);

/* The same for many, each under its own key, and much faster. */
void groups_merge_all(struct groups *groups, struct group *const *from, size_t count);

/* Puts the `limit` groups with the most records first in the list, in that order, and ties in the
 * order that `compare_keys` gives. */
void groups_rank(struct groups *groups, size_t limit,
                 int (*compare_keys)(struct slice a, struct slice b, const void *context),
                 const void *context);
