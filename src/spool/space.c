/* How much the spool may hold, and what happens as it runs out. All with the lock held. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/statvfs.h>

#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "spool/lag.h"
#include "spool/spool_internal.h"

/* Space comes back a segment at a time, so they are small beside the whole. */
#define FEWEST_SEGMENTS 16
#define LARGEST_SEGMENT (16 * MIB)

/* The share of the spool that is kept for datagrams to pass a stuck or slow sink by, and of that,
 * one segment's. */
#define BYPASS_SHARE 16
#define BYPASS_SEGMENTS 4

/* Left free on the disk whatever happens, for the sinks' own notes. */
#define DISK_FLOOR MIB

/* A warning is given again only after the spool has been a tenth emptier than its mark. */
static const struct {
    uint64_t tenths;
    const char *words;
} marks[] = {{5, "half"}, {8, "four fifths"}};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Completes "...: cause" with who is to blame, and the cure. */
static bool blame(const struct spool *spool, struct error *error)
{
    const struct cursor *worst = NULL;
    uint64_t longest = 0;
    for (const struct cursor *cursor = TAILQ_FIRST(&spool->cursors); cursor;
         cursor = TAILQ_NEXT(cursor, link)) {
        uint64_t backlog = cursor_backlog_locked(cursor);
        bool is_worse = worst && cursor_is_stuck(worst) != cursor_is_stuck(cursor)
                            ? cursor_is_stuck(cursor)
                            : backlog > longest;
        if (backlog && is_worse) {
            longest = backlog;
            worst = cursor;
        }
    }
    if (worst && worst->until != UINT64_MAX)
        error_add_fix(error,
                      "the removed sink \"%s\" holds %" PRIu64
                      " record%s; run `logpond forget %s` to let its backlog go",
                      worst->name, longest, spelling_plural(longest), worst->name);
    else if (worst)
        error_add_fix(error, "sink \"%s\" holds %" PRIu64 " record%s", worst->name, longest,
                      spelling_plural(longest));
    return false;
}

static bool may_give_up(const struct spool *spool, const struct segment *segment)
{
    bool bypasses = segment->is_bypass && spool->bypass_wanted;
    for (const struct cursor *cursor = TAILQ_FIRST(&spool->cursors); cursor;
         cursor = TAILQ_NEXT(cursor, link)) {
        bool yields = (cursor->may_skip && spool->room_wanted) ||
                      (bypasses && (cursor_is_stuck(cursor) || lag_is_passed_by(cursor, segment)));
        if (!yields && cursor_records_in(cursor, segment))
            return false;
    }
    return true;
}

static void give_up(const struct spool *spool, const struct segment *segment)
{
    static struct diag_limit limit;
    for (const struct cursor *cursor = TAILQ_FIRST(&spool->cursors); cursor;
         cursor = TAILQ_NEXT(cursor, link)) {
        uint64_t count = cursor_records_in(cursor, segment);
        loss_add(LOSS_SKIPPED, count);
        if (count && !cursor->may_skip)
            diag_limited(&limit, DIAG_WARNING,
                         "the spool is full, so the %s sink \"%s\" misses %" PRIu64
                         " datagrams, which any other sinks have",
                         cursor_is_stuck(cursor) ? "stuck" : "slow", cursor->name, count);
        else if (count)
            diag_limited(&limit, DIAG_WARNING,
                         "the spool is full, so sink \"%s\" gives up its %" PRIu64
                         " oldest records (when-full = skip)",
                         cursor->name, count);
    }
}

static uint64_t ordinary_limit(const struct spool *spool)
{
    return spool->limit - spool->limit / BYPASS_SHARE;
}

/* With room again, no sink need miss what they hold. */
static void promote_bypass_segments(struct spool *spool)
{
    if (!spool->bypass_used || spool->used > ordinary_limit(spool) / 4 * 3)
        return;
    for (struct segment *segment = TAILQ_FIRST(&spool->segments); segment;
         segment = TAILQ_NEXT(segment, link))
        segment->is_bypass = false;
    spool->bypass_used = 0;
    spool_wake_janitor(spool);
}

static bool is_busy(const struct segment *segment)
{
    return segment->syncing || segment->being_thinned;
}

struct segment *space_choose_victim(struct spool *spool)
{
    if (!spool->disk_is_full)
        promote_bypass_segments(spool);
    lag_clear_caught_up(spool);
    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->sealed && !is_busy(segment) && !cursors_hold(spool, segment))
            return segment;
    }
    if (!spool->room_wanted && !spool->bypass_wanted)
        return NULL;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->sealed && may_give_up(spool, segment)) {
            if (is_busy(segment))
                return NULL;
            give_up(spool, segment);
            return segment;
        }
    }
    return NULL;
}

bool space_check_limit(const struct spool *spool, size_t length, bool bypass, struct error *error)
{
    uint64_t used = bypass ? spool->bypass_used : spool->used - spool->bypass_used;
    uint64_t limit = bypass ? spool->limit / BYPASS_SHARE : ordinary_limit(spool);
    if (spool->unbounded || used == 0 || used + SEGMENT_HEADER_SIZE + length <= limit)
        return true;
    error_set(error, "the spool is full");
    return blame(spool, error);
}

uint64_t space_free_on_disk(const struct spool *spool)
{
    struct statvfs disk;
    bool is_known = statvfs(spool_storage_folder(spool), &disk) == 0 && disk.f_blocks;
    return is_known ? disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

bool space_plan_segment(struct spool *spool, size_t length, bool bypass, struct error *error)
{
    uint64_t free_space = space_free_on_disk(spool);
    spool->segment_size =
        smaller(smaller(spool->limit, free_space) / FEWEST_SEGMENTS, LARGEST_SEGMENT);
    if (bypass)
        spool->segment_size /= BYPASS_SEGMENTS;

    /* Sinks on the same disk write a record out before its segment can go, and may write more than
     * came in. So the spool leaves them as much as it holds. */
    uint64_t owed = bypass ? spool->bypass_used : spool->used;
    bool fits = spool->unbounded || free_space >= owed + length + DISK_FLOOR;
    if (!bypass)
        spool->disk_is_full = !fits;
    if (fits)
        return true;
    error_set(error, "the disk of %s is nearly full, and the sinks need the rest; free some space",
              spool_storage_folder(spool));
    error->code = ENOSPC;
    return blame(spool, error);
}

/* Writes to a file that has its blocks already take less work. `used` does not count them, so this
 * is done only with room to spare. */
void space_preallocate(const struct spool *spool, int fd)
{
    if (spool->segment_size == LARGEST_SEGMENT && spool->used < spool->limit / 4)
        (void)fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, LARGEST_SEGMENT);
}

void space_warn(struct spool *spool)
{
    static struct diag_limit limit;
    uint64_t tenths = spool->used / (spool->limit / 10);
    while (spool->marks_passed && tenths + 1 < marks[spool->marks_passed - 1].tenths)
        spool->marks_passed--;
    for (; spool->marks_passed < COUNT_OF(marks) && tenths >= marks[spool->marks_passed].tenths;
         spool->marks_passed++) {
        struct error warning;
        error_set(&warning, "the spool is %s full", marks[spool->marks_passed].words);
        blame(spool, &warning);
        diag_limited(&limit, DIAG_WARNING, "%s", warning.text);
    }
}
