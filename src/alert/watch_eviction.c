/* Keeps a watch within its memory, so that invented groups push out only each other. */
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/hash.h"
#include "base/memory.h"

/* What is left of an evicted group. A slow attack in a flood of invented groups is evicted while it
 * looks like one of them, and gets its count back with its next record. In a silence alert, the
 * group gets back the time when it was last heard, which tells it from groups that come only once.
 * Remnants are not saved. */
struct remnant {
    uint64_t check : 28; /* of the key's hash */
    uint64_t records : 12;
    uint64_t arrived : 24; /* in ticks, which wrap round */
};

enum { REMNANT_COUNT = 1 << 19, REMNANT_WAYS = 8, TICKS_IN_SPAN = 64, TICK_MASK = (1 << 24) - 1 };

static int64_t tick_of(const struct watch *watch)
{
    return watch->condition->span / TICKS_IN_SPAN;
}

static int64_t age_of(const struct watch *watch, struct remnant remnant)
{
    int64_t ticks = (watch->now / tick_of(watch) - (int64_t)remnant.arrived) & TICK_MASK;
    return MIN(ticks, TICKS_IN_SPAN) * tick_of(watch) + watch->now % tick_of(watch);
}

static uint64_t worth_of(const struct watch *watch, struct remnant remnant)
{
    return age_of(watch, remnant) < TICKS_IN_SPAN * tick_of(watch) ? remnant.records : 0;
}

static struct remnant *remnants_for(const struct watch *watch, const struct watch_group *group,
                                    uint32_t *check)
{
    uint64_t hash = hash_slice(watch->fingerprint, group->entry.name);
    *check = (uint32_t)(hash >> 36);
    return &watch->remnants[hash % (REMNANT_COUNT / REMNANT_WAYS) * REMNANT_WAYS];
}

static void leave_remnant(struct watch *watch, const struct watch_group *group)
{
    bool is_silence = watch->condition->kind == CONDITION_SILENCE;
    uint64_t records = is_silence;
    int64_t arrived = is_silence ? group->heard : watch->now;
    for (uint32_t i = 0; i < group->window.count; i++) {
        const struct window_slice *slice = &group->window.slices[i];
        /* The records of a lone slice are close in time even if their clock is wrong, so they count
         * too. */
        if ((slice->is_live || group->window.count == 1) &&
            slice->arrived >= watch->unbroken_since) {
            records += slice->records;
            arrived = MIN(arrived, slice->arrived);
        }
    }
    if (!watch->remnants)
        watch->remnants = memory_zeroed(REMNANT_COUNT * sizeof *watch->remnants);
    uint32_t check = 0;
    struct remnant *ways = remnants_for(watch, group, &check);
    struct remnant *least = &ways[check % REMNANT_WAYS];
    for (size_t i = 0; i < REMNANT_WAYS; i++) {
        if (worth_of(watch, ways[i]) < worth_of(watch, *least))
            least = &ways[i];
    }
    if (worth_of(watch, *least) <= records)
        *least = (struct remnant){check & 0xfffffff, MIN(records, 0xfff) & 0xfff,
                                  (uint64_t)(arrived / tick_of(watch)) & TICK_MASK};
}

void watch_recall(struct watch *watch, struct watch_group *group)
{
    if (!watch->remnants || group_is_route(group))
        return;
    uint32_t check = 0;
    struct remnant *ways = remnants_for(watch, group, &check);
    for (size_t i = 0; i < REMNANT_WAYS; i++) {
        if (ways[i].check != check || !worth_of(watch, ways[i]))
            continue;
        int64_t age = age_of(watch, ways[i]);
        if (watch->condition->kind == CONDITION_SILENCE)
            group->born = watch->now - age;
        else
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

/* An alert on absence evicts its groups in these rounds. The older half of the groups is spared the
 * second round, since a real host may have been heard only once before the flood began. */
enum round { ROUND_CAME_AND_WENT, ROUND_HEARD_ONCE, ROUND_ANY };

static enum round round_of(const struct watch *watch, const struct watch_group *group,
                           bool is_young)
{
    int64_t span = watch->condition->span;
    int64_t heard_for = group->heard - group->born;
    if (!condition_is_absence(watch->condition) || (group->is_firing && group->is_named))
        return ROUND_ANY;
    /* By then its silence has been announced, even if a stop or its route held that back. */
    bool is_long_gone = watch->now - MAX(group->heard, watch->unbroken_since) > 2 * span;
    if (heard_for < span && !group->is_pending && (group->is_firing || is_long_gone))
        return ROUND_CAME_AND_WENT;
    return is_young && heard_for < tick_of(watch) ? ROUND_HEARD_ONCE : ROUND_ANY;
}

static void evict_group(struct watch *watch, struct watch_group *group)
{
    struct watch_group *routes[ROUTE_COUNT];
    memcpy(routes, group->routes, sizeof routes);
    /* A count that lacks some of its records would be a false alarm of too few. */
    if (!group->is_firing &&
        (watch->condition->kind == CONDITION_SILENCE || !condition_is_absence(watch->condition)))
        leave_remnant(watch, group);
    watch_drop_group(watch, group);
    watch->counts.evicted++;
    for (size_t i = 0; i < ROUTE_COUNT; i++) {
        if (routes[i] && !routes[i]->members)
            watch_judge(watch, routes[i]);
    }
}

/* An alert on absence keeps the groups that keep coming. Any other alert keeps the busiest. */
void watch_evict(struct watch *watch)
{
    bool is_absence = condition_is_absence(watch->condition);
    size_t count = 0;
    struct watch_group **groups =
        watch_sort_groups(watch, group_has_values,
                          is_absence ? compare_youngest_first : compare_lightest_first, &count);
    for (enum round round = ROUND_CAME_AND_WENT; round <= ROUND_ANY; round++) {
        for (size_t i = 0; i < count && watch->bytes > watch->most_bytes / 4 * 3; i++) {
            if (groups[i] && round_of(watch, groups[i], i < count / 2) == round) {
                evict_group(watch, groups[i]);
                groups[i] = NULL;
            }
        }
    }
    free(groups);
    if (watch->now >= watch->next_overflow_notice) {
        watch->next_overflow_notice = watch->now + MAX(watch->alert->repeat, HOUR);
        watch_tell_overflow(watch);
    }
}
