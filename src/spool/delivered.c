#include "spool/delivered.h"

#include <stdlib.h>

#include "base/memory.h"
#include "spool/janitor.h"
#include "spool/space.h"

/* This many of the newest bytes are kept even if no weak cursor is behind. */
#define RECENT_SIZE (8 * MIB)

#define MOST_BYTES (1024 * MIB)

enum {
    MOST_SEGMENTS = 64, /* each takes a descriptor */
    DISK_SHARE = 4      /* they take at most 1/DISK_SHARE of the spare disk space */
};

struct delivered {
    struct segment_list segments;
    uint64_t size;
    size_t count;
    LIST_HEAD(, delivered_watch) watches;
};

struct delivered *delivered_new(void)
{
    struct delivered *delivered = memory_zeroed(sizeof *delivered);
    TAILQ_INIT(&delivered->segments);
    return delivered;
}

const struct segment_list *delivered_segments(const struct spool *spool)
{
    return &spool->delivered->segments;
}

bool delivered_holds(const struct spool *spool, uint64_t first)
{
    const struct segment *segment = TAILQ_FIRST(&spool->delivered->segments);
    while (segment && segment->first < first)
        segment = TAILQ_NEXT(segment, link);
    return segment && segment->first == first;
}

void delivered_keep(struct spool *spool, struct segment *segment)
{
    struct delivered *delivered = spool->delivered;
    if (segment->fd < 0 || !space_is_ample(spool))
        return;
    struct segment *kept = memory_zeroed(sizeof *kept);
    *kept = *segment;
    segment->fd = -1;
    delivered->size += kept->size;
    delivered->count++;

    struct segment *before = TAILQ_LAST(&delivered->segments, segment_list);
    while (before && before->first > kept->first)
        before = TAILQ_PREV(before, segment_list, link);
    if (before)
        TAILQ_INSERT_AFTER(&delivered->segments, before, kept, link);
    else
        TAILQ_INSERT_HEAD(&delivered->segments, kept, link);
}

static bool is_oldest_wanted(const struct spool *spool)
{
    const struct delivered *delivered = spool->delivered;
    const struct segment *oldest = TAILQ_FIRST(&delivered->segments);
    for (const struct delivered_watch *watch = LIST_FIRST(&delivered->watches); watch;
         watch = LIST_NEXT(watch, link)) {
        if (watch->position < oldest->end)
            return true;
    }
    const struct segment *last = TAILQ_LAST(&spool->segments, segment_list);
    uint64_t newest = last && last->first > oldest->first ? last->size : 0;
    return delivered->size - oldest->size + newest < RECENT_SIZE;
}

/* May unlock meanwhile, to ask the disk. */
static bool is_affordable(struct spool *spool)
{
    const struct delivered *delivered = spool->delivered;
    struct spool_usage usage = spool_usage(spool);
    /* The janitor may not look again until the newest segment has grown to its full size. */
    uint64_t needed = usage.bytes + space_segment_size(spool, SPACE_ORDINARY);
    uint64_t size = delivered->size;
    if (!space_is_ample(spool) || delivered->count > MOST_SEGMENTS || size > MOST_BYTES ||
        needed + size > usage.limit)
        return false;
    monitor_unlock(&spool->monitor);
    uint64_t free_space = space_free_on_disk(spool);
    monitor_lock(&spool->monitor);
    return needed + size * DISK_SHARE <= free_space;
}

/* Closing the last descriptor frees the file's blocks, so that is done with no lock. */
bool delivered_drop_oldest(struct spool *spool)
{
    struct delivered *delivered = spool->delivered;
    struct segment *oldest = TAILQ_FIRST(&delivered->segments);
    if (!oldest)
        return false;
    TAILQ_REMOVE(&delivered->segments, oldest, link);
    delivered->size -= oldest->size;
    delivered->count--;
    spool_close_descriptor(spool, oldest->fd);
    free(oldest);
    return true;
}

bool delivered_trim(struct spool *spool)
{
    return spool->delivered->count && !(is_oldest_wanted(spool) && is_affordable(spool)) &&
           delivered_drop_oldest(spool);
}

void delivered_add_watch(struct spool *spool, struct delivered_watch *watch)
{
    LIST_INSERT_HEAD(&spool->delivered->watches, watch, link);
}

void delivered_move_watch(struct spool *spool, struct delivered_watch *watch, uint64_t position)
{
    const struct segment *oldest = TAILQ_FIRST(&spool->delivered->segments);
    if (oldest && watch->position < oldest->end && oldest->end <= position)
        janitor_wake(spool);
    watch->position = position;
}

void delivered_remove_watch(struct spool *spool, struct delivered_watch *watch)
{
    LIST_REMOVE(watch, link);
    janitor_wake(spool);
}
