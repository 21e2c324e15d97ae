/* Keeps a watch within its memory, so that invented groups push out only each other. */
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/hash.h"
#include "base/memory.h"

/* What is left of an evicted group. A slow attack in a flood of invented groups is evicted while it
 * looks like one of them, and gets its count back with its next record. Ghosts are not saved. */
struct ghost {
    uint64_t check : 28; /* of the key's hash */
    uint64_t records : 12;
    uint64_t arrived : 24; /* in ticks, which wrap round */
};

enum { GHOST_COUNT = 1 << 19, GHOST_WAYS = 8, TICKS_IN_SPAN = 64, TICK_MASK = (1 << 24) - 1 };

static int64_t tick_of(const struct watch *watch)
{
    return watch->condition->span / TICKS_IN_SPAN;
}

static int64_t age_of(const struct watch *watch, struct ghost ghost)
{
    int64_t ticks = (watch->now / tick_of(watch) - (int64_t)ghost.arrived) & TICK_MASK;
    return MIN(ticks, TICKS_IN_SPAN) * tick_of(watch) + watch->now % tick_of(watch);
}

static uint64_t worth_of(const struct watch *watch, struct ghost ghost)
{
    return age_of(watch, ghost) < TICKS_IN_SPAN * tick_of(watch) ? ghost.records : 0;
}

static struct ghost *ghosts_for(const struct watch *watch, const struct watch_group *group,
                                uint32_t *check)
{
    uint64_t hash = hash_slice(watch->fingerprint, group->entry.name);
    *check = (uint32_t)(hash >> 36);
    return &watch->ghosts[hash % (GHOST_COUNT / GHOST_WAYS) * GHOST_WAYS];
}

static void leave_ghost(struct watch *watch, const struct watch_group *group)
{
    uint64_t records = 0;
    int64_t arrived = watch->now;
    for (uint32_t i = 0; i < group->window.count; i++) {
        const struct window_slice *slice = &group->window.slices[i];
        /* A lone slice is together in time, whatever its clock. */
        if ((slice->is_live || group->window.count == 1) &&
            slice->arrived >= watch->unbroken_since) {
            records += slice->records;
            arrived = MIN(arrived, slice->arrived);
        }
    }
    if (!watch->ghosts)
        watch->ghosts = memory_zeroed(GHOST_COUNT * sizeof *watch->ghosts);
    uint32_t check = 0;
    struct ghost *ways = ghosts_for(watch, group, &check);
    struct ghost *least = &ways[check % GHOST_WAYS];
    for (size_t i = 0; i < GHOST_WAYS; i++) {
        if (worth_of(watch, ways[i]) < worth_of(watch, *least))
            least = &ways[i];
    }
    if (worth_of(watch, *least) <= records)
        *least = (struct ghost){check & 0xfffffff, MIN(records, 0xfff) & 0xfff,
                                (uint64_t)(arrived / tick_of(watch)) & TICK_MASK};
}

void watch_recall(struct watch *watch, struct watch_group *group)
{
    if (!watch->ghosts)
        return;
    uint32_t check = 0;
    struct ghost *ways = ghosts_for(watch, group, &check);
    for (size_t i = 0; i < GHOST_WAYS; i++) {
        if (ways[i].check != check || !worth_of(watch, ways[i]))
            continue;
        int64_t age = age_of(watch, ways[i]);
        window_add_count(&group->window, watch->condition, ways[i].records, watch->now - age,
                         watch->wall - age);
        ways[i].records = 0;
        return;
    }
}

static int64_t weight_of(const struct watch_group *group)
{
    return group->is_firing && group->is_named ? INT64_MAX : (int64_t)group->window.records;
}

static int compare_lightest_first(const void *left, const void *right)
{
    const struct watch_group *a = *(struct watch_group *const *)left;
    const struct watch_group *b = *(struct watch_group *const *)right;
    return weight_of(a) == weight_of(b) ? group_compare(a->born, b->born, a, b)
                                        : group_compare(weight_of(a), weight_of(b), a, b);
}

static int compare_youngest_first(const void *left, const void *right)
{
    return -group_compare_oldest_first(left, right);
}

/* Where records are missed, the groups known for longest stay. Elsewhere the busiest do. */
void watch_evict(struct watch *watch)
{
    bool is_absence = condition_is_absence(watch->condition);
    size_t count = 0;
    struct watch_group **groups =
        watch_sort_groups(watch, group_has_values,
                          is_absence ? compare_youngest_first : compare_lightest_first, &count);
    for (size_t i = 0; i < count && watch->bytes > watch->most_bytes / 4 * 3; i++) {
        struct watch_group *routes[ROUTE_COUNT];
        memcpy(routes, groups[i]->routes, sizeof routes);
        if (!is_absence && !groups[i]->is_firing)
            leave_ghost(watch, groups[i]);
        watch_drop_group(watch, groups[i]);
        watch->counts.evicted++;
        for (size_t r = 0; r < ROUTE_COUNT; r++) {
            if (routes[r] && !routes[r]->members)
                watch_judge(watch, routes[r]);
        }
    }
    free(groups);
    if (watch->now >= watch->next_overflow_notice) {
        watch->next_overflow_notice = watch->now + MAX(watch->alert->repeat, HOUR);
        watch_tell_overflow(watch);
    }
}
