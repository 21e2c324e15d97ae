#include "query/aggregate/grouping.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/hash.h"
#include "base/memory.h"

enum { THRIFTY_MOST_EXACT = 128 };

void grouping_init(struct grouping *grouping, const struct group_shape *shape, size_t most_bytes)
{
    *grouping = (struct grouping){
        .groups.shape = &grouping->shape, .shape = *shape, .most_bytes = most_bytes};
    pthread_mutex_init(&grouping->lock, NULL);
}

void grouping_free(struct grouping *grouping)
{
    pthread_mutex_destroy(&grouping->lock);
    groups_free(&grouping->groups);
    buffer_free(&grouping->cut_key);
    free(grouping->ceilings);
}

/* The seed is fixed, so that the same groups are kept on every run. */
static uint64_t *ceiling_of(const struct grouping *grouping, struct slice key)
{
    return &grouping->ceilings[hash_slice(0, key) % grouping->ceiling_count];
}

static void add_to_ceilings(struct grouping *grouping, struct groups *groups)
{
    for (size_t i = 0; i < groups->count; i++)
        *ceiling_of(grouping, groups->list[i]->entry.name) += groups->list[i]->records;
    groups_free(groups);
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

/* Keeps the first groups that fit in half of the memory. Groups only grow, so one that does not fit
 * now would not at the end either, and none that is kept has missed a record. */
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
            kept.bytes + group_bytes(all->shape, claim->group) > grouping->most_bytes / 2) {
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
    if (grouping->groups.bytes <= grouping->most_bytes)
        return;
    if (grouping->is_second_pass) {
        cut(grouping);
    } else {
        grouping->ceiling_count = grouping->most_bytes / 8 / sizeof *grouping->ceilings + 1;
        grouping->ceilings = memory_zeroed(grouping->ceiling_count * sizeof *grouping->ceilings);
        add_to_ceilings(grouping, &grouping->groups);
    }
}

void grouping_collect(struct grouping *grouping, struct groups *own)
{
    pthread_mutex_lock(&grouping->lock);
    if (grouping->ceilings && !grouping->is_second_pass)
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
    if (!grouping->ceilings || grouping->is_second_pass)
        return false;
    grouping->is_second_pass = true;
    for (size_t i = 0; i < grouping->shape.count; i++)
        grouping->shape.aggregates[i].most_exact = THRIFTY_MOST_EXACT;
    return true;
}
