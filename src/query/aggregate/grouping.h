/* Groups records on several threads, in bounded memory, with a result that depends on neither the
 * threads nor the order of the records.
 *
 * If the groups outgrow the memory, the pass goes on only to learn how large each can be at most.
 * A second pass over the same records then keeps the groups that can be largest, and counts those
 * in full. Its aggregates also switch to estimates sooner, so that more groups fit. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "query/aggregate/groups.h"

/* Start from grouping_init. The caller reads the first three members after the last pass. */
struct grouping {
    struct groups groups;
    bool is_cut;
    uint64_t cut_records; /* no group that is left out has more records than this */

    _Atomic uint64_t cut_priority; /* groups with this or less are left out; it only rises */
    struct group_shape shape;
    size_t most_bytes;
    size_t most_wanted;
    bool is_second_pass;
    atomic_bool has_overflowed; /* the next three are set, and stay as they are */
    uint64_t floor;             /* no wanted group has fewer records */
    _Atomic uint64_t *ceilings; /* for each hash bucket, the records of all its keys */
    size_t ceiling_count;
    uint8_t *low_ceilings; /* in the second pass, the same up to UINT8_MAX, which fits a cache */
    pthread_mutex_t lock;
};

/* If `most_wanted` is not 0, the shape has no aggregates, and only so many of the largest groups
 * are of use. Others may then be missing, however much memory is left. */
void grouping_init(struct grouping *grouping, const struct group_shape *shape, size_t most_bytes,
                   size_t most_wanted);
void grouping_free(struct grouping *grouping);

/* Each thread adds to groups of its own, with the grouping's `shape`, and calls this whenever
 * grouping_is_due, and after its last record. It leaves them empty. */
void grouping_collect(struct grouping *grouping, struct groups *own);

/* A helper of grouping_add for after an overflow. Returns true if the records are not to be put in
 * a group. */
bool grouping_pass_over(struct grouping *grouping, struct slice key, uint64_t records);

/* Counts records in the thread's own group, and gives that, or NULL if they need none. */
static inline struct group *grouping_add(struct grouping *grouping, struct groups *own,
                                         struct slice key, uint64_t records)
{
    if (grouping->has_overflowed && grouping_pass_over(grouping, key, records))
        return NULL;
    struct group *group = groups_get(own, key);
    group->records += records;
    return group;
}

static inline bool grouping_is_due(const struct grouping *grouping, const struct groups *own)
{
    return own->bytes > grouping->most_bytes / 16;
}

/* Call it after each pass. Returns whether the records are needed again. */
bool grouping_end_pass(struct grouping *grouping);

/* For groups_rank, where a key is one value. */
int grouping_compare_bytes(struct slice a, struct slice b, const void *unused);
