#include "query/aggregate/groups.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/short_slice.h"

/* A slot repeats the group's hash, so that probing and growing the table need not read the
 * groups. */
struct group_slot {
    uint64_t hash;
    struct group *group;
};

/* A group has a place in the list and a slot and a half, and both arrays grow by doubling. */
enum { TABLE_SHARE = 3 * sizeof(struct group_slot) };

/* The seed is secret from senders. All tables share it, so a merged group keeps its hash. */
static uint64_t seed;

static void choose_seed(void)
{
    random_fill(&seed, sizeof seed);
}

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
    size_t bytes = TABLE_SHARE + size_before_key(shape) + group->key.length;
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
    free(groups->slots);
    arena_free(&groups->memory);
    *groups = (struct groups){.shape = shape};
}

static size_t slot_count(const struct groups *groups)
{
    return groups->capacity + groups->capacity / 2;
}

/* The high bits choose, so the slots keep their order when the table grows. */
static struct group_slot *first_slot(const struct groups *groups, uint64_t hash)
{
    return &groups->slots[(hash >> 32) * slot_count(groups) >> 32];
}

static struct group_slot *next_slot(const struct groups *groups, struct group_slot *slot)
{
    return slot + 1 < groups->slots + slot_count(groups) ? slot + 1 : groups->slots;
}

static void grow(struct groups *groups)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, choose_seed);
    struct group_slot *old = groups->slots;
    size_t old_count = slot_count(groups);
    groups->capacity = 2 * groups->capacity + 16;
    groups->list =
        (struct group **)memory_resize((void *)groups->list, groups->capacity, sizeof(void *));
    groups->slots = memory_zeroed(slot_count(groups) * sizeof *old);
    if (slot_count(groups) * sizeof *old > 4 * MIB)
        memory_prefer_huge_pages(groups->slots, slot_count(groups) * sizeof *old);
    for (size_t i = 0; i < old_count; i++) {
        if (!old[i].group)
            continue;
        struct group_slot *slot = first_slot(groups, old[i].hash);
        while (slot->group)
            slot = next_slot(groups, slot);
        *slot = old[i];
    }
    free(old);
}

static struct group *add_group(struct groups *groups, struct slice key, uint64_t hash)
{
    size_t size = size_before_key(groups->shape);
    /* Rounded for the sake of machines on which the arena aligns to less than the states need. */
    char *room = arena_take(&groups->memory, (size + key.length + 7) & ~(size_t)7);
    struct group *group = memset(room, 0, size);
    group->hash = hash;
    if (key.length)
        group->key = (struct slice){memcpy(room + size, key.data, key.length), key.length};
    groups->list[groups->count++] = group;
    groups->bytes += group_bytes(groups->shape, group);
    return group;
}

/* The list has room for one more. */
static struct group *find_or_add(struct groups *groups, struct slice key, uint64_t hash)
{
    struct group_slot *slot = first_slot(groups, hash);
    while (slot->group && (slot->hash != hash || !short_slice_equals(slot->group->key, key)))
        slot = next_slot(groups, slot);
    if (!slot->group)
        *slot = (struct group_slot){hash, add_group(groups, key, hash)};
    return slot->group;
}

struct group *groups_get(struct groups *groups, struct slice key)
{
    if (groups->count == groups->capacity)
        grow(groups);
    return find_or_add(groups, key, hash_slice(seed, key));
}

static void merge_group(struct groups *groups, struct group *into, struct group *from)
{
    const struct group_shape *shape = groups->shape;
    groups->bytes -= group_bytes(shape, into);
    into->records += from->records;
    for (size_t i = 0; i < shape->count; i++)
        aggregate_merge(&shape->aggregates[i], group_state(shape, into, i),
                        group_state(shape, from, i));
    groups->bytes += group_bytes(shape, into);
}

void groups_merge(struct groups *groups, struct slice key, struct group *from)
{
    merge_group(groups, groups_get(groups, key), from);
}

void groups_merge_all(struct groups *groups, struct group *const *from, size_t count)
{
    const size_t ahead = 8; /* How far to prefetch, since large tables miss the caches. */
    for (size_t i = 0; i < count; i++) {
        if (groups->count == groups->capacity)
            grow(groups);
        if (i + 2 * ahead < count) {
            __builtin_prefetch(from[i + 2 * ahead]);
            __builtin_prefetch(first_slot(groups, from[i + ahead]->hash));
        }
        merge_group(groups, find_or_add(groups, from[i]->key, from[i]->hash), from[i]);
    }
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
    return ranking->compare_keys(a->key, b->key, ranking->context);
}

/* Sorting all the groups would cost more than counting them did. So the best `limit` are kept at
 * the front. Groups that beat the last of them are gathered behind, and both are sorted together
 * whenever another `limit` have gathered. */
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
