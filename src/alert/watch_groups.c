/* A watch's groups: by key, by when they are due, and by whether they have changed. */
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/memory.h"

/* A group's share of the table and the lists, and what the allocator adds. */
enum { GROUP_OVERHEAD = 80 };

enum { LARGEST_CACHE = 1 << 15 };

/* The key breaks ties, so that the order is the same after a restore. */
static bool is_sooner(const struct watch_group *a, const struct watch_group *b)
{
    return a->due != b->due ? a->due < b->due : slice_compare(a->entry.name, b->entry.name) < 0;
}

static void put(struct watch *watch, struct watch_group *group, uint32_t place)
{
    watch->queue[place] = group;
    group->place = place;
}

void watch_schedule(struct watch *watch, struct watch_group *group, int64_t due)
{
    struct watch_group **queue = watch->queue;
    uint32_t at = group->place;
    group->due = due;
    for (; at && is_sooner(group, queue[(at - 1) / 2]); at = (at - 1) / 2)
        put(watch, queue[(at - 1) / 2], at);
    for (uint32_t child = 2 * at + 1; child < watch->count; at = child, child = 2 * at + 1) {
        child += child + 1 < watch->count && is_sooner(queue[child + 1], queue[child]);
        if (!is_sooner(queue[child], group))
            break;
        put(watch, queue[child], at);
    }
    put(watch, group, at);
}

void watch_touch(struct watch *watch, struct watch_group *group)
{
    if (!group->dirty_place) {
        watch->dirty[watch->dirty_count++] = group;
        group->dirty_place = watch->dirty_count;
    }
    watch->bytes -= group->bytes;
    group->bytes = GROUP_OVERHEAD + sizeof *group + group->entry.name.length + group->window.bytes +
                   (group->example ? strlen(group->example) : 0);
    watch->bytes += group->bytes;
}

void watch_mark_clean(struct watch *watch, struct watch_group *group)
{
    if (!group->dirty_place)
        return;
    struct watch_group *last = watch->dirty[--watch->dirty_count];
    watch->dirty[group->dirty_place - 1] = last;
    last->dirty_place = group->dirty_place;
    group->dirty_place = 0;
}

/* The cache is kept sparse, since two busy groups in one slot would keep pushing each other out. */
static void grow_cache(struct watch *watch)
{
    size_t size = MIN(8 * (size_t)watch->capacity, LARGEST_CACHE);
    if (size == watch->cache_size)
        return;
    free(watch->cache);
    watch->cache = memory_zeroed(size * sizeof *watch->cache);
    watch->bytes += (size - watch->cache_size) * sizeof *watch->cache;
    watch->cache_size = size;
}

struct watch_group *watch_get_group(struct watch *watch, struct slice key)
{
    struct name_entry *entry = name_table_find(&watch->table, key);
    if (entry)
        return CONTAINER_OF(entry, struct watch_group, entry);
    struct watch_group *group = memory_zeroed(sizeof *group + key.length);
    memcpy(group->key, key.data, key.length);
    group->entry.name = (struct slice){group->key, key.length};
    group->born = group->heard = watch->now;
    group->calm_since = NEVER;
    name_table_add(&watch->table, &group->entry);
    if (watch->count == watch->capacity) {
        watch->capacity = MAX(4, 2 * watch->capacity);
        watch->queue = memory_resize(watch->queue, watch->capacity, sizeof(struct watch_group *));
        watch->dirty = memory_resize(watch->dirty, watch->capacity, sizeof(struct watch_group *));
        grow_cache(watch);
    }
    group->place = watch->count++;
    watch_schedule(watch, group, watch->now + watch->condition->span);
    watch->counts.groups += !group_is_route(group);
    watch_recall(watch, group);
    watch_touch(watch, group);
    return group;
}

void watch_set_firing(struct watch *watch, struct watch_group *group, bool is_firing)
{
    watch->counts.firing -= group->is_firing;
    watch->counts.firing += is_firing;
    group->is_firing = is_firing;
}

/* An empty key is no route. A route that loses its last member is dropped when it is judged. */
void watch_set_route(struct watch *watch, struct watch_group *group, size_t index, struct slice key)
{
    struct watch_group *old = group->routes[index];
    if (old && slice_equals(old->entry.name, key))
        return;
    if (old && !--old->members)
        watch_schedule(watch, old, watch->now);
    group->routes[index] = key.length ? watch_get_group(watch, key) : NULL;
    if (key.length)
        group->routes[index]->members++;
}

void watch_drop_group(struct watch *watch, struct watch_group *group)
{
    for (size_t i = 0; i < ROUTE_COUNT; i++)
        watch_set_route(watch, group, i, (struct slice){0});
    if (group->is_stored)
        wire_put_short_string(&watch->deleted, group->entry.name);
    watch_mark_clean(watch, group);
    struct watch_group *last = watch->queue[--watch->count];
    last->place = group->place;
    if (last != group)
        watch_schedule(watch, last, last->due);
    name_table_remove(&watch->table, &group->entry);
    watch_set_firing(watch, group, false);
    watch->counts.groups -= !group_is_route(group);
    watch->bytes -= group->bytes;
    struct cached_group *cached = watch_cache_slot(watch, group->hash);
    if (cached->group == group)
        *cached = (struct cached_group){0};
    window_free(&group->window, watch->condition);
    free(group->example);
    free(group);
}

struct watch_group **watch_sort_groups(const struct watch *watch,
                                       bool (*is_wanted)(const struct watch_group *),
                                       int (*compare)(const void *, const void *), size_t *count)
{
    struct watch_group **groups = memory_zeroed((watch->count + 1) * sizeof(struct watch_group *));
    *count = 0;
    for (uint32_t i = 0; i < watch->count; i++) {
        if (is_wanted(watch->queue[i]))
            groups[(*count)++] = watch->queue[i];
    }
    qsort(groups, *count, sizeof(struct watch_group *), compare);
    return groups;
}
