#include "spool/lag.h"

#include "base/clock.h"

/* Longer than a healthy sink takes to write and sync a segment. */
#define PATIENCE (250 * MILLISECOND)

static const struct segment *oldest_needed(const struct cursor *cursor)
{
    const struct segment *segment = TAILQ_FIRST(&cursor->spool->segments);
    while (segment && !cursor_records_in(cursor, segment))
        segment = TAILQ_NEXT(segment, link);
    return segment;
}

int64_t lag_behind_from(const struct cursor *cursor)
{
    const struct segment *oldest = oldest_needed(cursor);
    return oldest && oldest->sealed ? oldest->sealed_at + PATIENCE : NEVER;
}

static bool is_overtaken(const struct cursor *cursor, const struct segment *segment)
{
    if (!cursor_records_in(cursor, segment))
        return false;
    const struct cursor *other;
    TAILQ_FOREACH (other, &cursor->spool->cursors, link) {
        if (!cursor_is_stuck(other) && other->position >= segment->end)
            return true;
    }
    return false;
}

void lag_mark_slow(struct spool *spool)
{
    const struct segment *oldest = TAILQ_FIRST(&spool->segments);
    while (oldest && !oldest->is_bypass)
        oldest = TAILQ_NEXT(oldest, link);
    for (struct cursor *cursor = TAILQ_FIRST(&spool->cursors); oldest && cursor;
         cursor = TAILQ_NEXT(cursor, link))
        cursor->is_slow |=
            is_overtaken(cursor, oldest) && lag_behind_from(cursor) <= clock_steady();
}

void lag_clear_caught_up(struct spool *spool)
{
    const struct segment *newest = TAILQ_LAST(&spool->segments, segment_list);
    uint64_t present = newest && !newest->sealed ? newest->first : spool->end;
    struct cursor *cursor;
    TAILQ_FOREACH (cursor, &spool->cursors, link)
        cursor->is_slow = cursor->is_slow && cursor->position < present;
}

bool lag_is_passed_by(const struct cursor *cursor, const struct segment *segment)
{
    return cursor->is_slow && is_overtaken(cursor, segment);
}
