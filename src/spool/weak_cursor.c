#include "spool/weak_cursor.h"

#include <stdlib.h>

#include "base/memory.h"
#include "spool/delivered.h"
#include "spool/positions.h"

struct weak_cursor {
    struct spool *spool;
    struct spool_reader *reader;
    struct delivered_watch watch;
    bool interrupted; /* guarded by the spool's monitor */
};

struct weak_cursor *weak_cursor_new(struct spool *spool, uint64_t position)
{
    struct weak_cursor *cursor = memory_zeroed(sizeof *cursor);
    *cursor = (struct weak_cursor){.spool = spool,
                                   .reader = spool_reader_new_weak(spool, position),
                                   .watch.position = position};
    monitor_lock(&spool->monitor);
    delivered_add_watch(spool, &cursor->watch);
    monitor_unlock(&spool->monitor);
    return cursor;
}

void weak_cursor_free(struct weak_cursor *cursor)
{
    if (!cursor)
        return;
    monitor_lock(&cursor->spool->monitor);
    delivered_remove_watch(cursor->spool, &cursor->watch);
    monitor_unlock(&cursor->spool->monitor);
    spool_reader_free(cursor->reader);
    free(cursor);
}

static void move_to(struct weak_cursor *cursor, uint64_t position)
{
    struct spool *spool = cursor->spool;
    monitor_lock(&spool->monitor);
    delivered_move_watch(spool, &cursor->watch, position);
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
    return cursor->watch.position;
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
    while (spool->end == cursor->watch.position && !spool->finished && !cursor->interrupted &&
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

uint64_t spool_recent_start(struct spool *spool, uint64_t size)
{
    monitor_lock(&spool->monitor);
    const struct segment *held = TAILQ_LAST(&spool->segments, segment_list);
    const struct segment *delivered = TAILQ_LAST(delivered_segments(spool), segment_list);
    uint64_t start = spool->end;
    for (uint64_t passed = 0; passed < size && (held || delivered);) {
        const struct segment **newer =
            !held || (delivered && delivered->first > held->first) ? &delivered : &held;
        uint64_t gap;
        positions_count_records(spool, (struct spool_range){(*newer)->end, start}, &gap);
        if (gap || (*newer)->is_thinned)
            break;
        start = (*newer)->first;
        passed += (*newer)->size;
        *newer = TAILQ_PREV(*newer, segment_list, link);
    }
    monitor_unlock(&spool->monitor);
    return start;
}
