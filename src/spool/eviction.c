#include "spool/eviction.h"

#include <inttypes.h>

#include "base/diag.h"
#include "spool/cursor_list.h"
#include "spool/lag.h"
#include "spool/space.h"

static bool may_give_up(const struct spool *spool, const struct segment *segment,
                        struct shortage shortage)
{
    bool frees_reserve = segment->is_reserve && shortage.wants_reserve;
    FOR_EACH_CURSOR (cursor, spool) {
        bool yields = (cursor_may_skip(cursor) && shortage.wants_room) ||
                      (frees_reserve &&
                       (cursor_is_stuck(cursor) || lag_is_passed_by(spool, cursor, segment)));
        if (!yields && cursor_records_in(cursor, segment))
            return false;
    }
    return true;
}

struct segment *eviction_choose(const struct spool *spool)
{
    struct shortage shortage = space_shortage(spool);
    if (!shortage.wants_room && !shortage.wants_reserve)
        return NULL;
    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        /* On a full disk the bookmarks may stay unsaved for long, and must not hold up the rest. */
        if (segment->sealed && !segment->unsaved_serial && may_give_up(spool, segment, shortage))
            return segment_is_busy(segment) ? NULL : segment;
    }
    return NULL;
}

/* Adds a text, with its terminating NUL. */
static void describe_loss(const struct cursor *cursor, uint64_t count, struct buffer *texts)
{
    if (!cursor_name_is_of_sink(cursor_name(cursor)))
        buffer_printf(texts, "the alerts miss %" PRIu64 " datagrams", count);
    else if (cursor_may_skip(cursor))
        buffer_printf(texts,
                      "sink \"%s\" gives up its %" PRIu64 " oldest records (when-full = skip)",
                      cursor_name(cursor), count);
    else
        buffer_printf(texts,
                      "the %s sink \"%s\" misses %" PRIu64 " datagrams, which any other sinks have",
                      cursor_is_stuck(cursor) ? "stuck" : "slow", cursor_name(cursor), count);
    buffer_append_bytes(texts, "", 1);
}

static void report_losses(struct spool *spool, const struct segment *segment,
                          uint64_t (*give_up)(struct cursor *, const struct segment *))
{
    static struct diag_limit limit;
    struct buffer texts = {0};
    FOR_EACH_CURSOR (cursor, spool) {
        uint64_t count = give_up(cursor, segment);
        if (count)
            describe_loss(cursor, count, &texts);
    }
    monitor_unlock(&spool->monitor);
    for (size_t at = 0; at < texts.length; at += strlen(texts.data + at) + 1)
        diag_limited(&limit, DIAG_WARNING, "the spool is full, so %s", texts.data + at);
    buffer_free(&texts);
    monitor_lock(&spool->monitor);
}

void eviction_count_losses(struct spool *spool, const struct segment *segment)
{
    report_losses(spool, segment, cursor_give_up);
}

void eviction_shed(struct spool *spool, const struct segment *last)
{
    report_losses(spool, last, cursor_shed);
}
