/* Groups records on several threads, in bounded memory, with a result that depends on neither the
 * threads nor the order of the records.
 *
 * If the groups outgrow the memory, the pass goes on only to learn how large each can be at most.
 * A second pass over the same records then keeps the groups that can be largest, and those are
 * whole. It also estimates sooner, so that more of them fit. */
#pragma once

#include <pthread.h>

#include "query/aggregate/groups.h"

/* Start from grouping_init. The caller reads the first three members after the last pass. */
struct grouping {
    struct groups groups;
    bool is_cut;
    uint64_t cut_records; /* no group that is left out has more records than this */

    struct buffer cut_key; /* of the first group that is left out */
    struct group_shape shape;
    size_t most_bytes;
    bool is_second_pass;
    uint64_t *ceilings; /* the records of all keys with each hash, once the groups are too many */
    size_t ceiling_count;
    pthread_mutex_t lock;
};

void grouping_init(struct grouping *grouping, const struct group_shape *shape, size_t most_bytes);
void grouping_free(struct grouping *grouping);

/* Each thread adds to groups of its own, with the grouping's `shape`, and calls this whenever
 * grouping_is_due, and after its last record. It leaves them empty. */
void grouping_collect(struct grouping *grouping, struct groups *own);

static inline bool grouping_is_due(const struct grouping *grouping, const struct groups *own)
{
    return own->bytes > grouping->most_bytes / 16;
}

/* Call it after each pass. Returns whether the records are needed again. */
bool grouping_end_pass(struct grouping *grouping);
