#include "spool/lag.h"

#include <inttypes.h>

#include "base/clock.h"
#include "base/spelling.h"

/* This is longer than a healthy sink takes to write and sync a segment. */
#define PATIENCE (250 * MILLISECOND)

int64_t lag_behind_from(const struct spool *spool, const struct cursor *cursor)
{
    const struct segment *oldest = TAILQ_FIRST(&spool->segments);
    while (oldest && !cursor_records_in(cursor, oldest))
        oldest = TAILQ_NEXT(oldest, link);
    return oldest && oldest->sealed ? oldest->sealed_at + PATIENCE : NEVER;
}

static bool is_overtaken(const struct spool *spool, const struct cursor *cursor,
                         const struct segment *segment)
{
    if (!cursor_records_in(cursor, segment))
        return false;
    FOR_EACH_CURSOR (other, spool) {
        if (cursor_name_is_of_sink(cursor_name(other)) && !cursor_is_stuck(other) &&
            cursor_position(other) >= segment->end)
            return true;
    }
    return false;
}

void lag_mark_slow(struct spool *spool)
{
    const struct segment *oldest = TAILQ_FIRST(&spool->segments);
    while (oldest && !oldest->is_reserve)
        oldest = TAILQ_NEXT(oldest, link);
    if (!oldest)
        return;
    FOR_EACH_CURSOR (cursor, spool) {
        if (is_overtaken(spool, cursor, oldest) && lag_behind_from(spool, cursor) <= clock_steady())
            cursor_mark_slow(cursor, true);
    }
}

void lag_clear_caught_up(struct spool *spool)
{
    const struct segment *newest = TAILQ_LAST(&spool->segments, segment_list);
    uint64_t present = newest && !newest->sealed ? newest->first : spool->end;
    FOR_EACH_CURSOR (cursor, spool) {
        if (cursor_position(cursor) >= present)
            cursor_mark_slow(cursor, false);
    }
}

bool lag_is_passed_by(const struct spool *spool, const struct cursor *cursor,
                      const struct segment *segment)
{
    return cursor_is_slow(cursor) && is_overtaken(spool, cursor, segment);
}

void lag_name_worst(const struct spool *spool, struct error *error)
{
    const struct cursor *worst = NULL;
    uint64_t longest = 0;
    FOR_EACH_CURSOR (cursor, spool) {
        uint64_t backlog = cursor_backlog(cursor);
        bool is_worse = worst && cursor_is_stuck(worst) != cursor_is_stuck(cursor)
                            ? cursor_is_stuck(cursor)
                            : backlog > longest;
        if (backlog && is_worse) {
            longest = backlog;
            worst = cursor;
        }
    }
    if (!worst)
        return;
    const char *name = cursor_name(worst);
    if (!cursor_name_is_of_sink(name))
        error_add_fix(error, "the alerts have yet to read %" PRIu64 " record%s", longest,
                      spelling_plural(longest));
    else if (cursor_is_retired(worst))
        error_add_fix(error,
                      "the removed sink \"%s\" holds %" PRIu64
                      " record%s; run `logpond forget %s` to let its backlog go",
                      name, longest, spelling_plural(longest), name);
    else
        error_add_fix(error, "sink \"%s\" holds %" PRIu64 " record%s", name, longest,
                      spelling_plural(longest));
}
