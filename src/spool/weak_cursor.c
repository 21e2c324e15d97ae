#include "spool/weak_cursor.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "spool/spool_internal.h"

struct weak_cursor *weak_cursor_new(struct spool *spool, uint64_t position)
{
    struct weak_cursor *cursor = memory_zeroed(sizeof *cursor);
    *cursor = (struct weak_cursor){
        .spool = spool, .reader = spool_reader_new_weak(spool, position), .position = position};
    monitor_lock(&spool->monitor);
    LIST_INSERT_HEAD(&spool->weak_cursors, cursor, link);
    monitor_unlock(&spool->monitor);
    return cursor;
}

void weak_cursor_free(struct weak_cursor *cursor)
{
    if (!cursor)
        return;
    monitor_lock(&cursor->spool->monitor);
    LIST_REMOVE(cursor, link);
    spool_wake_janitor(cursor->spool);
    monitor_unlock(&cursor->spool->monitor);
    spool_reader_free(cursor->reader);
    free(cursor);
}

static void move_to(struct weak_cursor *cursor, uint64_t position)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    const struct segment *oldest = TAILQ_FIRST(&spool->delivered);
    if (oldest && cursor->position < oldest->end && oldest->end <= position)
        spool_wake_janitor(spool);
    cursor->position = position;
    monitor_unlock(&spool->monitor);
}

enum spool_read weak_cursor_next(struct weak_cursor *cursor, struct batch *batch,
                                 struct error *error)
{
    enum spool_read read;
    while ((read = spool_reader_next(cursor->reader, batch, error)) == SPOOL_READ_SEGMENT_END)
        continue;
    spool_reader_close_file(cursor->reader);
    move_to(cursor, spool_reader_position(cursor->reader));
    return read;
}

uint64_t weak_cursor_position(const struct weak_cursor *cursor)
{
    return cursor->position;
}

void weak_cursor_skip_to(struct weak_cursor *cursor, uint64_t position)
{
    spool_reader_free(cursor->reader);
    cursor->reader = spool_reader_new_weak(cursor->spool, position);
    move_to(cursor, position);
}

void weak_cursor_wait(struct weak_cursor *cursor, int64_t deadline)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    while (spool->end == cursor->position && !spool->finished && !cursor->interrupted &&
           monitor_wait(&spool->monitor, deadline))
        continue;
    monitor_unlock(&spool->monitor);
}

void weak_cursor_interrupt(struct weak_cursor *cursor)
{
    monitor_lock(&cursor->spool->monitor);
    cursor->interrupted = true;
    monitor_wake(&cursor->spool->monitor);
    monitor_unlock(&cursor->spool->monitor);
}

static uint64_t distance(uint64_t from, uint64_t to)
{
    return to > from ? to - from : 0;
}

/* With the lock held. */
static bool count_records(const struct spool *spool, struct spool_range range, uint64_t *count)
{
    uint64_t earlier = distance(range.first, MIN(range.end, spool->earlier_end));
    bool is_exact = earlier < POSITIONS_RESERVED;
    *count = distance(MAX(range.first, spool->start), range.end) + (is_exact ? earlier : 0);
    const struct spool_range *skips = (const void *)spool->skips.data;
    for (size_t i = 0; i < spool->skips.length / sizeof *skips; i++)
        *count -= distance(MAX(range.first, skips[i].first), MIN(range.end, skips[i].end));
    return is_exact;
}

uint64_t spool_recent_start(struct spool *spool, uint64_t size)
{
    monitor_lock(&spool->monitor);
    const struct segment *held = TAILQ_LAST(&spool->segments, segment_list);
    const struct segment *delivered = TAILQ_LAST(&spool->delivered, segment_list);
    uint64_t start = spool->end;
    for (uint64_t passed = 0; passed < size && (held || delivered);) {
        const struct segment **newer =
            !held || (delivered && delivered->first > held->first) ? &delivered : &held;
        uint64_t gap;
        count_records(spool, (struct spool_range){(*newer)->end, start}, &gap);
        if (gap || (*newer)->is_thinned)
            break;
        start = (*newer)->first;
        passed += (*newer)->size;
        *newer = TAILQ_PREV(*newer, segment_list, link);
    }
    monitor_unlock(&spool->monitor);
    return start;
}

uint64_t spool_start(const struct spool *spool)
{
    return spool->start;
}

bool spool_count_records(struct spool *spool, struct spool_range range, uint64_t *count)
{
    monitor_lock(&spool->monitor);
    bool is_exact = count_records(spool, range, count);
    monitor_unlock(&spool->monitor);
    return is_exact;
}
