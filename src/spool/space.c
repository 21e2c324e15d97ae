/* How much the spool may hold, and what happens as it runs out. All with the lock held. */
#include <errno.h>
#include <inttypes.h>
#include <sys/statvfs.h>

#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "spool/spool_internal.h"

/* Space comes back a segment at a time, so they are small beside the whole. */
#define FEWEST_SEGMENTS 16
#define LARGEST_SEGMENT (16 * MIB)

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
        if (backlog > longest) {
            longest = backlog;
            worst = cursor;
        }
    }
    if (worst && worst->until != UINT64_MAX)
        error_add_fix(error,
                      "the removed sink \"%s\" holds %" PRIu64
                      " records; run `logpond forget %s` to let them go",
                      worst->name, longest, worst->name);
    else if (worst)
        error_add_fix(error, "sink \"%s\" holds %" PRIu64 " records", worst->name, longest);
    return false;
}

static bool is_held_only_by_skippers(const struct spool *spool, const struct segment *segment)
{
    for (const struct cursor *cursor = TAILQ_FIRST(&spool->cursors); cursor;
         cursor = TAILQ_NEXT(cursor, link)) {
        if (!cursor->may_skip && cursor_records_in(cursor, segment))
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
        if (count)
            diag_limited(&limit, DIAG_WARNING,
                         "the spool is full, so sink \"%s\" gives up its %" PRIu64
                         " oldest records (when-full = skip)",
                         cursor->name, count);
    }
}

struct segment *space_choose_victim(struct spool *spool)
{
    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->sealed && !segment->syncing && !cursors_hold(spool, segment))
            return segment;
    }
    if (!spool->room_wanted)
        return NULL;
    TAILQ_FOREACH (segment, &spool->segments, link) {
        if (segment->sealed && is_held_only_by_skippers(spool, segment)) {
            if (segment->syncing)
                return NULL;
            give_up(spool, segment);
            return segment;
        }
    }
    return NULL;
}

bool space_check_limit(const struct spool *spool, size_t length, struct error *error)
{
    if (spool->unbounded || TAILQ_EMPTY(&spool->segments) ||
        spool->used + SEGMENT_HEADER_SIZE + length <= spool->limit)
        return true;
    error_set(error, "the spool is full");
    return blame(spool, error);
}

bool space_plan_segment(struct spool *spool, const char *folder, size_t length, struct error *error)
{
    struct statvfs disk;
    uint64_t free_space =
        statvfs(folder, &disk) == 0 && disk.f_blocks ? disk.f_bavail * disk.f_frsize : UINT64_MAX;
    spool->segment_size =
        smaller(smaller(spool->limit, free_space) / FEWEST_SEGMENTS, LARGEST_SEGMENT);

    /* Sinks on the same disk write a record out before its segment can go, and may write more than
     * came in. So the spool leaves them as much as it holds. */
    if (spool->unbounded || free_space >= spool->used + length + DISK_FLOOR)
        return true;
    error_set(error, "the disk of %s is nearly full, and the sinks need the rest; free some space",
              folder);
    error->code = ENOSPC;
    return blame(spool, error);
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
