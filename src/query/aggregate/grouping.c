#include "query/aggregate/grouping.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"

enum { MOST_EXACT_IN_SECOND_PASS = 128, TIE_BITS = 20 };

void grouping_init(struct grouping *grouping, const struct group_shape *shape, size_t most_bytes,
                   size_t most_wanted)
{
    *grouping = (struct grouping){.groups.shape = &grouping->shape,
                                  .shape = *shape,
                                  .most_bytes = most_bytes,
                                  .most_wanted = most_wanted};
    pthread_mutex_init(&grouping->lock, NULL);
}

void grouping_free(struct grouping *grouping)
{
    pthread_mutex_destroy(&grouping->lock);
    groups_free(&grouping->groups);
    free((void *)grouping->ceilings);
    free(grouping->low_ceilings);
}

/* The seed is fixed, so that the same groups are kept on every run. */
static uint64_t fixed_hash(struct slice key)
{
    return hash_slice(0, key);
}

static size_t bucket_of(const struct grouping *grouping, uint64_t hash)
{
    return (hash >> 32) * grouping->ceiling_count >> 32;
}

/* Groups are kept in the order of their ceilings, and some bits of the hash settle ties. */
static uint64_t priority_at(const struct grouping *grouping, uint64_t hash)
{
    size_t bucket = bucket_of(grouping, hash);
    uint64_t ceiling = grouping->low_ceilings[bucket];
    if (ceiling == UINT8_MAX)
        ceiling = grouping->ceilings[bucket];
    return ceiling << TIE_BITS | (hash & ((1U << TIE_BITS) - 1));
}

static void add_to_ceilings(struct grouping *grouping, struct groups *groups)
{
    /* An atomic addition waits for its cache miss, so a few are fetched together first. */
    _Atomic uint64_t *ceilings[32];
    for (size_t first = 0; first < groups->count; first += COUNT_OF(ceilings)) {
        struct group **list = groups->list + first;
        size_t count = MIN(groups->count - first, COUNT_OF(ceilings));
        for (size_t i = 0; i < count; i++) {
            ceilings[i] = &grouping->ceilings[bucket_of(grouping, fixed_hash(list[i]->key))];
            __builtin_prefetch((const void *)ceilings[i], 1);
        }
        for (size_t i = 0; i < count; i++)
            *ceilings[i] += list[i]->records;
    }
    groups_free(groups);
}

int grouping_compare_bytes(struct slice a, struct slice b, const void *unused)
{
    (void)unused;
    return slice_compare(a, b);
}

/* Replaces the groups with ceilings when memory runs out. Groups only grow, so the present size of
 * the smallest wanted group is a floor that rules out all that stay smaller. */
static void overflow(struct grouping *grouping)
{
    struct groups *groups = &grouping->groups;
    size_t wanted = grouping->most_wanted;
    if (wanted && wanted <= groups->count) {
        groups_rank(groups, wanted, grouping_compare_bytes, NULL);
        grouping->floor = groups->list[wanted - 1]->records;
    }
    grouping->ceiling_count = grouping->most_bytes / 8 / sizeof *grouping->ceilings + 1;
    size_t size = grouping->ceiling_count * sizeof *grouping->ceilings;
    grouping->ceilings = memory_zeroed(size);
    memory_prefer_huge_pages((void *)grouping->ceilings, size);
    add_to_ceilings(grouping, groups);
    grouping->has_overflowed = true;
}

bool grouping_pass_over(struct grouping *grouping, struct slice key, uint64_t records)
{
    if (grouping->is_second_pass)
        return priority_at(grouping, fixed_hash(key)) <= grouping->cut_priority;
    grouping->ceilings[bucket_of(grouping, fixed_hash(key))] += records;
    return true;
}

/* A cut copies the groups that it keeps, so it must happen while the copy and all the groups still
 * fit in memory together. */
static size_t bytes_after_cut(const struct grouping *grouping)
{
    return grouping->most_bytes / 8 * 3;
}

struct weight {
    uint64_t priority;
    size_t bytes;
};

/* The highest priority that two groups or more reach, whose bytes are over `most`; or else 0. It is
 * found bit by bit, which is quicker than a sort. */
static uint64_t find_cut(const struct weight *weights, size_t count, size_t most)
{
    uint64_t used_bits = 0;
    for (size_t i = 0; i < count; i++)
        used_bits |= weights[i].priority;
    uint64_t found = 0;
    for (uint64_t bit = UINT64_C(1) << 63; bit; bit >>= 1) {
        size_t groups = 0;
        size_t bytes = 0;
        for (size_t i = 0; i < count && (used_bits & bit); i++) {
            bool reaches = weights[i].priority >= (found | bit);
            groups += reaches;
            bytes += reaches * weights[i].bytes;
        }
        found |= groups > 1 && bytes > most ? bit : 0;
    }
    return found;
}

static void raise_cut(struct grouping *grouping, uint64_t priority)
{
    grouping->is_cut = true;
    grouping->cut_priority = MAX(grouping->cut_priority, priority);
    grouping->cut_records = grouping->cut_priority >> TIE_BITS;
}

/* Keeps as many groups as fit, by priority. Groups only grow, so one that does not fit now would
 * not at the end either, and none that is kept has missed a record. */
static void cut(struct grouping *grouping)
{
    struct groups *all = &grouping->groups;
    struct weight *weights = memory_resize(NULL, all->count, sizeof *weights);
    for (size_t i = 0; i < all->count; i++)
        weights[i] =
            (struct weight){fixed_hash(all->list[i]->key), group_bytes(all->shape, all->list[i])};
    /* The ceilings are read in a separate loop, so that their cache misses overlap. */
    for (size_t i = 0; i < all->count; i++)
        weights[i].priority = priority_at(grouping, weights[i].priority);
    uint64_t priority = find_cut(weights, all->count, bytes_after_cut(grouping));
    if (priority)
        raise_cut(grouping, priority);

    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct group *group = all->list[i];
        if (weights[i].priority > grouping->cut_priority) {
            all->list[i] = all->list[count];
            all->list[count++] = group;
        }
    }
    free(weights);
    struct groups kept = {.shape = all->shape};
    groups_merge_all(&kept, all->list, count);
    groups_free(all);
    *all = kept;
}

/* `own` may hold groups that a cut has left out meanwhile. The next cut drops those. */
static void merge(struct grouping *grouping, struct groups *own)
{
    if (!grouping->groups.count) {
        groups_free(&grouping->groups);
        grouping->groups = *own;
        *own = (struct groups){.shape = own->shape};
    }
    groups_merge_all(&grouping->groups, own->list, own->count);
    size_t bytes = grouping->groups.bytes;
    if (grouping->is_second_pass && bytes + bytes_after_cut(grouping) > grouping->most_bytes)
        cut(grouping);
    else if (bytes > grouping->most_bytes)
        overflow(grouping);
}

void grouping_collect(struct grouping *grouping, struct groups *own)
{
    pthread_mutex_lock(&grouping->lock);
    if (grouping->has_overflowed && !grouping->is_second_pass)
        add_to_ceilings(grouping, own);
    else
        merge(grouping, own);
    pthread_mutex_unlock(&grouping->lock);
    groups_free(own);
}

bool grouping_end_pass(struct grouping *grouping)
{
    /* Cut once more, since which groups were added after the last cut depends on the order of the
     * records. */
    if (grouping->is_cut)
        cut(grouping);
    if (!grouping->has_overflowed || grouping->is_second_pass)
        return false;
    grouping->is_second_pass = true;
    grouping->low_ceilings = memory_zeroed(grouping->ceiling_count);
    for (size_t i = 0; i < grouping->ceiling_count; i++) {
        uint64_t ceiling = grouping->ceilings[i];
        grouping->low_ceilings[i] = (uint8_t)MIN(ceiling, UINT8_MAX);
    }
    if (grouping->floor > 1)
        raise_cut(grouping, (grouping->floor << TIE_BITS) - 1);
    for (size_t i = 0; i < grouping->shape.count; i++)
        grouping->shape.aggregates[i].most_exact = MOST_EXACT_IN_SECOND_PASS;
    return true;
}
