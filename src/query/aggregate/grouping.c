#include "query/aggregate/grouping.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"

enum { THRIFTY_MOST_EXACT = 128 };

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
    buffer_free(&grouping->cut_key);
    free((void *)grouping->ceilings);
}

/* The seed is fixed, so that the same groups are kept on every run. */
static _Atomic uint64_t *ceiling_of(const struct grouping *grouping, struct slice key)
{
    return &grouping->ceilings[hash_slice(0, key) % grouping->ceiling_count];
}

static void add_to_ceilings(struct grouping *grouping, struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        *ceiling_of(grouping, groups->list[i]->entry.name) += groups->list[i]->records;
    groups_free(groups);
}

int grouping_compare_bytes(struct slice a, struct slice b, const void *unused)
{
    (void)unused;
    return slice_compare(a, b);
}

/* The groups can only grow, so what the wanted ones have by now rules out all that stay smaller. */
static void overflow(struct grouping *grouping)
{
    struct groups *groups = &grouping->groups;
    size_t wanted = grouping->most_wanted;
    if (wanted && wanted <= groups->count) {
        groups_rank(groups, wanted, grouping_compare_bytes, NULL);
        grouping->floor = groups->list[wanted - 1]->records;
    }
    grouping->ceiling_count = grouping->most_bytes / 8 / sizeof *grouping->ceilings + 1;
    grouping->ceilings = memory_zeroed(grouping->ceiling_count * sizeof *grouping->ceilings);
    add_to_ceilings(grouping, groups);
    grouping->has_overflowed = true;
}

bool grouping_pass_over(struct grouping *grouping, struct slice key, uint64_t records)
{
    if (!grouping->most_wanted)
        return false;
    if (grouping->is_second_pass)
        return *ceiling_of(grouping, key) < grouping->floor;
    *ceiling_of(grouping, key) += records;
    return true;
}

/* A cut copies the groups that it keeps, so it is made while both they and all of them fit. */
static size_t bytes_after_cut(const struct grouping *grouping)
{
    return grouping->most_bytes / 8 * 3;
}

/* A group's place in the order in which groups are kept. */
struct claim {
    uint64_t ceiling;
    struct group *group;
};

static int compare_claims(const void *left, const void *right)
{
    const struct claim *a = left;
    const struct claim *b = right;
    if (a->ceiling != b->ceiling)
        return a->ceiling > b->ceiling ? -1 : 1;
    return slice_compare(a->group->entry.name, b->group->entry.name);
}

/* Keeps the first groups that fit. Groups only grow, so one that does not fit now would not at the
 * end either, and none that is kept has missed a record. */
static void cut(struct grouping *grouping)
{
    struct groups *all = &grouping->groups;
    struct claim *claims = memory_resize(NULL, all->count + 1, sizeof *claims);
    for (size_t i = 0; i < all->count; i++)
        claims[i] = (struct claim){*ceiling_of(grouping, all->list[i]->entry.name), all->list[i]};
    qsort(claims, all->count, sizeof *claims, compare_claims);

    struct groups kept = {.shape = all->shape};
    for (const struct claim *claim = claims; claim < claims + all->count; claim++) {
        struct slice key = claim->group->entry.name;
        if (kept.count &&
            kept.bytes + group_bytes(all->shape, claim->group) > bytes_after_cut(grouping)) {
            grouping->is_cut = true;
            grouping->cut_records = claim->ceiling;
            grouping->cut_key.length = 0;
            buffer_append(&grouping->cut_key, key);
            break;
        }
        groups_merge(&kept, key, claim->group);
    }
    free(claims);
    groups_free(all);
    *all = kept;
}

static bool is_left_out(const struct grouping *grouping, struct slice key)
{
    if (!grouping->is_cut)
        return false;
    uint64_t ceiling = *ceiling_of(grouping, key);
    return ceiling == grouping->cut_records
               ? slice_compare(key, buffer_slice(&grouping->cut_key)) >= 0
               : ceiling < grouping->cut_records;
}

static void merge(struct grouping *grouping, struct groups *own)
{
    if (!grouping->groups.count && !grouping->is_cut) {
        grouping->groups = *own;
        *own = (struct groups){.shape = own->shape};
    }
    for (size_t i = 0; i < own->count; i++) {
        if (!is_left_out(grouping, own->list[i]->entry.name))
            groups_merge(&grouping->groups, own->list[i]->entry.name, own->list[i]);
    }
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
    /* What has come since the last cut depends on the order of the records. */
    if (grouping->is_cut)
        cut(grouping);
    if (!grouping->has_overflowed || grouping->is_second_pass)
        return false;
    grouping->is_second_pass = true;
    grouping->is_cut = grouping->floor > 1;
    grouping->cut_records = grouping->is_cut ? grouping->floor - 1 : 0;
    for (size_t i = 0; i < grouping->shape.count; i++)
        grouping->shape.aggregates[i].most_exact = THRIFTY_MOST_EXACT;
    return true;
}
