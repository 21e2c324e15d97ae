/* What the files of a watch share.
 *
 * A watch counts its own *uptime*, which runs only while the wall clock moves in small steps. Every
 * time here is an uptime, unless it says that it is on the wall clock. */
#pragma once

#include "alert/watch.h"
#include "alert/window.h"
#include "base/name_table.h"

enum { WATCH_LONGEST_VALUE = 512, WATCH_LONGEST_EXAMPLE = 300, WATCH_MOST_NAMED = 10 };

/* A group's key starts with its kind. A silence also has a group for each *route* by which its
 * groups were last heard: an input, and a sender's address. The rest of their key is that name. */
enum group_kind { GROUP_VALUES = 'g', GROUP_INPUT = 'i', GROUP_PEER = 'p' };

enum { ROUTE_COUNT = 2 };

struct watch_group {
    struct name_entry entry; /* its name is the key */
    uint64_t hash;           /* of its values, once it has been in the cache */
    int64_t heard;
    int64_t due;      /* only a record can change the group before this */
    int64_t headroom; /* a count cannot fire with fewer more records than this */
    char *example;    /* escaped */
    struct window window;
    bool is_firing;
    bool is_pending; /* its state waits for a summary */
    bool is_named;   /* it fired in a notice of its own */
    bool is_stored;
    uint8_t relapses;     /* how often it has fired again soon after it was resolved */
    uint32_t place;       /* in the queue */
    uint32_t dirty_place; /* in the list of changed groups, from 1; or 0 */
    uint32_t members;     /* of a route */
    int64_t born;         /* for a route, when it last came back */
    int64_t told;         /* when it last fired or was resolved */
    int64_t calm_since;   /* when a firing group's condition stopped holding, or NEVER */
    int64_t heard_at;     /* these three are on the wall clock */
    int64_t fired_at;
    int64_t search_from;
    struct window_reading reading; /* the last one that fired or held */
    struct watch_group *routes[ROUTE_COUNT];

    size_t bytes;
    char key[];
};

/* The cache finds a group by a seeded 64-bit hash of its values, with no key to make or compare. A
 * sender who hit upon another group's hash would gain no more than by sending that group's values.
 */
struct cached_group {
    uint64_t hash;
    struct watch_group *group; /* or NULL */
    int64_t ignores_until;     /* as from watch_hear */
};

/* Limits the rate of notices of one kind: firing or resolved. */
struct throttle {
    int64_t spent_until; /* each notice of one group moves this on */
    int64_t summary_due; /* or NEVER */
    int64_t summary_gap;
    int64_t summarised;
};

struct watch {
    const struct alert *alert;
    const struct condition *condition;
    alert_notice_handler *handler;
    void *context;
    struct filter_scratch *scratch;
    struct stage_runner *runner; /* or NULL */
    struct buffer key;
    uint32_t fingerprint; /* the alert's */

    bool has_started;
    int64_t wall;
    int64_t now;
    int64_t unbroken_since;       /* the last jump or stop, */
    int64_t break_length;         /* and its length by the wall clock */
    struct throttle throttles[2]; /* by is_firing */
    int64_t next_overflow_notice;

    struct name_table table;
    struct watch_group **queue; /* a heap of all groups, by `due` */
    struct watch_group **dirty;
    uint32_t count, dirty_count, capacity;
    struct cached_group *cache;
    size_t cache_size; /* a power of two */
    uint64_t seed;
    size_t bytes;
    size_t most_bytes;
    struct watch_counts counts;
    struct remnant *remnants;
    struct buffer deleted; /* the keys that the next save deletes, as short strings */
};

static inline struct cached_group *watch_cache_slot(const struct watch *watch, uint64_t hash)
{
    return &watch->cache[hash & (watch->cache_size - 1)];
}

static inline bool group_is_route(const struct watch_group *group)
{
    return group->key[0] != GROUP_VALUES;
}

static inline bool group_has_values(const struct watch_group *group)
{
    return !group_is_route(group);
}

static inline struct slice group_name(const struct watch_group *group)
{
    return slice_after(group->entry.name, 1);
}

/* For qsort: the lower number comes first, and the key breaks a tie. */
static inline int group_compare(int64_t number, int64_t other_number,
                                const struct watch_group *group, const struct watch_group *other)
{
    if (number != other_number)
        return number < other_number ? -1 : 1;
    return slice_compare(group->entry.name, other->entry.name);
}

static inline int group_compare_oldest_first(const void *left, const void *right)
{
    const struct watch_group *a = *(struct watch_group *const *)left;
    const struct watch_group *b = *(struct watch_group *const *)right;
    return group_compare(a->born, b->born, a, b);
}

/* watch_groups.c keeps the groups. */
struct watch_group *watch_get_group(struct watch *watch, struct slice key);
void watch_drop_group(struct watch *watch, struct watch_group *group);
void watch_schedule(struct watch *watch, struct watch_group *group, int64_t due);
void watch_set_firing(struct watch *watch, struct watch_group *group, bool is_firing);
void watch_set_route(struct watch *watch, struct watch_group *group, size_t index,
                     struct slice key);
/* Notes that a group has changed, in what is saved or in its size. */
void watch_touch(struct watch *watch, struct watch_group *group);
void watch_mark_clean(struct watch *watch, struct watch_group *group);
/* A list of some of the groups, for the caller to free. */
struct watch_group **watch_sort_groups(const struct watch *watch,
                                       bool (*is_wanted)(const struct watch_group *),
                                       int (*compare)(const void *, const void *), size_t *count);

/* watch_eviction.c keeps the bound on memory. */
void watch_evict(struct watch *watch);
void watch_recall(struct watch *watch, struct watch_group *group);

/* watch_judge.c moves a group between its states. Judging may drop the group, but hearing does not.
 * watch_hear gives the time before which further records would change nothing, or 0. */
int64_t watch_hear(struct watch *watch, struct watch_group *group, const struct record *record);
void watch_judge(struct watch *watch, struct watch_group *group);

/* watch_throttle.c decides between a notice of one group and a summary. */
void watch_announce(struct watch *watch, struct watch_group *group);
void watch_summarise(struct watch *watch, bool is_firing);

/* watch_wording.c words the notices, and hands them out. */
void watch_tell_group(struct watch *watch, const struct watch_group *group, bool is_forgotten);
void watch_tell_summary(struct watch *watch, struct watch_group *const *groups, size_t count,
                        bool is_forgotten);
void watch_tell_overflow(struct watch *watch);
/* Fills in the names and values of a group or a route, and gives their number. */
size_t watch_group_values(const struct watch *watch, const struct watch_group *group,
                          struct slice *names, struct slice *values);
