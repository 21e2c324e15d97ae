#include "query/aggregate/groups.h"

#include <stdlib.h>

#include "base/memory.h"

/* A group has a place in the list and two buckets, and both arrays grow by doubling. */
enum { TABLE_SHARE = 5 * sizeof(void *) };

void group_shape_add(struct group_shape *shape, struct aggregate aggregate)
{
    shape->aggregates[shape->count] = aggregate;
    shape->offsets[shape->count + 1] =
        shape->offsets[shape->count] + aggregate_state_size(&aggregate) / sizeof(uint64_t);
    shape->count++;
}

static size_t size_before_key(const struct group_shape *shape)
{
    return sizeof(struct group) + shape->offsets[shape->count] * sizeof(uint64_t);
}

size_t group_bytes(const struct group_shape *shape, struct group *group)
{
    size_t bytes = TABLE_SHARE + size_before_key(shape) + group->entry.name.length;
    for (size_t i = 0; i < shape->count; i++)
        bytes += aggregate_bytes(&shape->aggregates[i], group_state(shape, group, i));
    return bytes;
}

void groups_free(struct groups *groups)
{
    const struct group_shape *shape = groups->shape;
    for (size_t i = 0; i < groups->count; i++) {
        for (size_t j = 0; j < shape->count; j++)
            aggregate_free_state(&shape->aggregates[j], group_state(shape, groups->list[i], j));
    }
    free((void *)groups->list);
    name_table_free(&groups->table);
    arena_free(&groups->memory);
    *groups = (struct groups){.shape = shape};
}

static struct group *add_group(struct groups *groups, struct slice key)
{
    size_t size = size_before_key(groups->shape);
    /* Rounded for the sake of machines on which the arena aligns to less than the states need. */
    char *room = arena_take(&groups->memory, (size + key.length + 7) & ~(size_t)7);
    struct group *group = memset(room, 0, size);
    if (key.length)
        group->entry.name = (struct slice){memcpy(room + size, key.data, key.length), key.length};
    name_table_add(&groups->table, &group->entry);
    if (groups->count == groups->capacity) {
        groups->capacity = 2 * groups->capacity + 16;
        groups->list =
            (struct group **)memory_resize((void *)groups->list, groups->capacity, sizeof(void *));
    }
    groups->list[groups->count++] = group;
    groups->bytes += group_bytes(groups->shape, group);
    return group;
}

struct group *groups_get(struct groups *groups, struct slice key)
{
    struct name_entry *entry = name_table_find(&groups->table, key);
    return entry ? CONTAINER_OF(entry, struct group, entry) : add_group(groups, key);
}

void groups_merge(struct groups *groups, struct slice key, struct group *from)
{
    const struct group_shape *shape = groups->shape;
    struct group *into = groups_get(groups, key);
    groups->bytes -= group_bytes(shape, into);
    into->records += from->records;
    for (size_t i = 0; i < shape->count; i++)
        aggregate_merge(&shape->aggregates[i], group_state(shape, into, i),
                        group_state(shape, from, i));
    groups->bytes += group_bytes(shape, into);
}

struct ranking {
    int (*compare_keys)(struct slice a, struct slice b, const void *context);
    const void *context;
};

static int compare_groups(const void *left, const void *right, void *context)
{
    const struct ranking *ranking = context;
    const struct group *a = *(const struct group *const *)left;
    const struct group *b = *(const struct group *const *)right;
    if (a->records != b->records)
        return a->records > b->records ? -1 : 1;
    return ranking->compare_keys(a->entry.name, b->entry.name, ranking->context);
}

/* Sorting all would cost more than counting them did. So those that beat the last of the best so
 * far are gathered behind it, and sorted in whenever there are as many again. */
void groups_rank(struct groups *groups, size_t limit,
                 int (*compare_keys)(struct slice a, struct slice b, const void *context),
                 const void *context)
{
    struct ranking ranking = {compare_keys, context};
    struct group **list = groups->list;
    size_t gathered = 0;
    bool has_best = false;
    for (size_t i = 0; i < groups->count; i++) {
        struct group *group = list[i];
        if (has_best && compare_groups((void *)&group, (void *)&list[limit - 1], &ranking) > 0)
            continue;
        list[i] = list[gathered];
        list[gathered++] = group;
        if (gathered / 2 == limit) {
            qsort_r((void *)list, gathered, sizeof(void *), compare_groups, &ranking);
            gathered = limit;
            has_best = true;
        }
    }
    if (gathered)
        qsort_r((void *)list, gathered, sizeof(void *), compare_groups, &ranking);
}
