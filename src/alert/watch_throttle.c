/* Turns many groups that change at once into a few notices and a summary. */
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"

/* Up to BURST groups at once get notices of their own, and after that one group for each
 * interval. */
enum { BURST = 8 };
#define INTERVAL (30 * SECOND)
#define LONGEST_SUMMARY_GAP MINUTE

void watch_announce(struct watch *watch, struct watch_group *group)
{
    struct throttle *throttle = &watch->throttles[group->is_firing];
    int64_t interval = MIN(INTERVAL, MIN(watch->alert->repeat, watch->condition->span));
    int64_t spent_until = MAX(throttle->spent_until, watch->now) + interval;
    group->told = watch->now;
    /* A group that fired in a notice of its own is resolved in one too, if the throttle allows,
     * since whoever was paged waits for it. Other groups are resolved in a summary. */
    group->is_pending =
        spent_until > watch->now + BURST * interval || (!group->is_firing && !group->is_named);
    if (!group->is_pending) {
        throttle->spent_until = spent_until;
        group->is_named = true;
        watch_tell_group(watch, group, false);
    } else if (throttle->summary_due == NEVER) {
        /* Summaries grow further apart while a storm lasts. */
        bool goes_on = watch->now - throttle->summarised < 2 * throttle->summary_gap;
        throttle->summary_gap =
            goes_on ? MIN(4 * throttle->summary_gap, LONGEST_SUMMARY_GAP) : SECOND;
        throttle->summary_due = watch->now + throttle->summary_gap;
    }
}

static bool awaits_firing(const struct watch_group *group)
{
    return group->is_pending && group->is_firing;
}

static bool awaits_resolving(const struct watch_group *group)
{
    return group->is_pending && !group->is_firing;
}

static int compare_busiest_first(const void *left, const void *right)
{
    const struct watch_group *a = *(struct watch_group *const *)left;
    const struct watch_group *b = *(struct watch_group *const *)right;
    return group_compare((int64_t)(b->window.records + b->members),
                         (int64_t)(a->window.records + a->members), a, b);
}

void watch_summarise(struct watch *watch, bool is_firing)
{
    size_t count = 0;
    struct watch_group **groups = watch_sort_groups(
        watch, is_firing ? awaits_firing : awaits_resolving, compare_busiest_first, &count);
    if (count == 1)
        watch_tell_group(watch, groups[0], false);
    else if (count)
        watch_tell_summary(watch, groups, count, false);
    for (size_t i = 0; i < count; i++) {
        groups[i]->is_pending = false;
        groups[i]->is_named |= count == 1;
        watch_touch(watch, groups[i]);
    }
    free(groups);
    watch->throttles[is_firing].summary_due = NEVER;
    watch->throttles[is_firing].summarised = watch->now;
}
