/* Segments that no sink needs any more, kept for weak cursors. Their files have lost their names
 * and are only held open: so nothing syncs them, a crash leaves nothing of them, and they are no
 * part of `used`, by which the spool warns, thins and refuses. All with the lock held. */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/memory.h"
#include "spool/spool_internal.h"

/* So much of the newest is kept even if no weak cursor is behind. */
#define RECENT_SIZE (8 * MIB)

#define MOST_BYTES (1024 * MIB)

enum {
    MOST_SEGMENTS = 64, /* each takes a descriptor */
    DISK_SHARE = 4      /* they take at most this part of the space that is to spare */
};

static bool is_short_of_room(const struct spool *spool)
{
    return spool->room_wanted || spool->bypass_wanted || spool->disk_is_full;
}

void delivered_keep(struct spool *spool, struct segment *segment)
{
    if (is_short_of_room(spool))
        return;
    if (segment->fd < 0 && spool->folder) {
        char *path = segment_path(spool->folder, segment->first);
        segment->fd = open(path, O_RDONLY | O_CLOEXEC);
        free(path);
    }
    if (segment->fd < 0)
        return;
    struct segment *kept = memory_zeroed(sizeof *kept);
    *kept = *segment;
    segment->fd = -1;
    spool->delivered_size += kept->size;
    spool->delivered_count++;

    struct segment *before = TAILQ_LAST(&spool->delivered, segment_list);
    while (before && before->first > kept->first)
        before = TAILQ_PREV(before, segment_list, link);
    if (before)
        TAILQ_INSERT_AFTER(&spool->delivered, before, kept, link);
    else
        TAILQ_INSERT_HEAD(&spool->delivered, kept, link);
}

static bool is_wanted(const struct spool *spool, const struct segment *oldest)
{
    for (const struct weak_cursor *cursor = LIST_FIRST(&spool->weak_cursors); cursor;
         cursor = LIST_NEXT(cursor, link)) {
        if (cursor->position < oldest->end)
            return true;
    }
    const struct segment *last = TAILQ_LAST(&spool->segments, segment_list);
    uint64_t newest = last && last->first > oldest->first ? last->size : 0;
    return spool->delivered_size - oldest->size + newest < RECENT_SIZE;
}

static bool is_affordable(const struct spool *spool)
{
    /* The janitor may not look again until the newest segment has grown to its full size. */
    uint64_t needed = spool->used + spool->segment_size;
    return !is_short_of_room(spool) && spool->delivered_count <= MOST_SEGMENTS &&
           spool->delivered_size <= MOST_BYTES && needed + spool->delivered_size <= spool->limit &&
           needed + spool->delivered_size * DISK_SHARE <= space_free_on_disk(spool);
}

/* Gives the descriptor, which is all that keeps the file. */
static int take_out(struct spool *spool, struct segment *segment)
{
    int fd = segment->fd;
    TAILQ_REMOVE(&spool->delivered, segment, link);
    spool->delivered_size -= segment->size;
    spool->delivered_count--;
    free(segment);
    return fd;
}

bool delivered_trim(struct spool *spool)
{
    struct segment *oldest = TAILQ_FIRST(&spool->delivered);
    if (!oldest || (is_wanted(spool, oldest) && is_affordable(spool)))
        return false;
    int fd = take_out(spool, oldest);
    monitor_unlock(&spool->monitor);
    close(fd);
    monitor_lock(&spool->monitor);
    if (spool->disk_is_full)
        spool_announce_room(spool);
    return true;
}

bool delivered_drop_all(struct spool *spool)
{
    bool had_any = spool->delivered_count > 0;
    for (struct segment *segment = TAILQ_FIRST(&spool->delivered), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        close(take_out(spool, segment));
    }
    return had_any;
}
