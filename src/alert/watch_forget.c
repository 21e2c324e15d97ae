/* Forgets the groups that an operator names. */
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/memory.h"

static bool has_value(const struct watch *watch, const struct watch_group *group,
                      struct slice wanted)
{
    struct slice names[CONDITION_MOST_NAMES];
    struct slice values[CONDITION_MOST_NAMES];
    for (size_t i = watch_group_values(watch, group, names, values); i--;) {
        struct slice rest = slice_trim(slice_after(wanted, MIN(names[i].length, wanted.length)));
        if (slice_equals(wanted, values[i]) ||
            (slice_starts_with(wanted, names[i]) && slice_starts_with(rest, SLICE("=")) &&
             slice_equals(slice_trim(slice_after(rest, 1)), values[i])))
            return true;
    }
    return false;
}

/* Whether the group has the values, or is silent and came by a route that has them. A route that is
 * not silent must be written NAME=VALUE, since a host may be named like its address. */
static bool is_meant(const struct watch *watch, const struct watch_group *group,
                     const struct slice *values, size_t count)
{
    size_t found = 0;
    while (found < count && has_value(watch, group, values[found]))
        found++;
    /* A group behind a silent route is silent without firing. */
    bool is_silent = watch->now - group->heard >= watch->condition->span;
    for (size_t i = 0; is_silent && count == 1 && i < ROUTE_COUNT; i++) {
        if (group->routes[i] &&
            (group->routes[i]->is_firing || memchr(values[0].data, '=', values[0].length)) &&
            has_value(watch, group->routes[i], values[0]))
            return true;
    }
    return found == count;
}

size_t watch_forget(struct watch *watch, const struct slice *values, size_t count)
{
    struct watch_group **groups = memory_zeroed((watch->count + 1) * sizeof(struct watch_group *));
    size_t found = 0;
    size_t firing = 0;
    for (uint32_t i = 0; i < watch->count; i++) {
        struct watch_group *group = watch->queue[i];
        if (group_is_route(group) || !is_meant(watch, group, values, count))
            continue;
        groups[found++] = group;
        if (group->is_firing || group->is_pending) {
            watch_set_firing(watch, group, false);
            groups[found - 1] = groups[firing];
            groups[firing++] = group;
        }
    }
    if (firing == 1)
        watch_tell_group(watch, groups[0], true);
    else if (firing)
        watch_tell_summary(watch, groups, firing, true);
    for (size_t i = 0; i < found; i++)
        watch_drop_group(watch, groups[i]);
    free(groups);
    return found;
}
