#include "spool/space.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/statvfs.h>

#include "base/diag.h"
#include "base/memory.h"
#include "spool/janitor.h"
#include "spool/lag.h"
#include "spool/spool_writer.h"

/* Space comes back a segment at a time, so they are small beside the whole. */
#define FEWEST_SEGMENTS 16
#define LARGEST_SEGMENT (16 * MIB)

/* The reserve is a sixteenth of the spool, and has four segments. */
#define RESERVE_SHARE 16
#define RESERVE_SEGMENTS 4

#define OVERDRAFT_SHARE 32
#define LEAST_OVERDRAFT MIB

/* This much of the disk is always left free, for the sinks' own state files. */
#define DISK_FLOOR MIB

/* The fill levels at which the spool warns. A warning is repeated only after the level has
 * fallen a tenth of the spool's size below its mark. */
static const struct {
    uint64_t tenths;
    const char *words;
} marks[] = {{5, "half"}, {8, "four fifths"}};

/* Every change is made with the monitor held. The atomic members may be read without it. */
struct space {
    _Atomic uint64_t limit;
    bool is_limit_lifted;
    _Atomic uint64_t used; /* bytes in all segments */
    uint64_t reserve_used; /* the part of that which is in the reserve */
    uint64_t segment_size;
    unsigned marks_passed;
    _Atomic bool wants_room;
    bool wants_reserve;
    bool disk_is_full;
    _Atomic uint64_t announcements;
};

struct space *space_new(uint64_t limit)
{
    struct space *space = memory_zeroed(sizeof *space);
    space->limit = limit;
    return space;
}

void space_add(struct spool *spool, const struct segment *segment, uint64_t bytes)
{
    spool->space->used += bytes;
    spool->space->reserve_used += segment->is_reserve ? bytes : 0;
}

void space_subtract(struct spool *spool, const struct segment *segment, uint64_t bytes)
{
    spool->space->used -= bytes;
    spool->space->reserve_used -= segment->is_reserve ? bytes : 0;
}

/* An ordinary segment counts until its file has gone. One of the reserve is subtracted first, since
 * space_empty_reserve could clear the reserve's count meanwhile. */
void space_release(struct spool *spool, const struct segment *segment,
                   void (*remove_file)(struct spool *, const struct segment *))
{
    if (segment->is_reserve)
        space_subtract(spool, segment, segment->size);
    monitor_unlock(&spool->monitor);
    remove_file(spool, segment);
    monitor_lock(&spool->monitor);
    if (!segment->is_reserve)
        space_subtract(spool, segment, segment->size);
    space_announce_room(spool);
}

void space_announce_room(struct spool *spool)
{
    struct space *space = spool->space;
    space->announcements++;
    if (!space->wants_room && !space->wants_reserve)
        return;
    space->wants_room = false;
    space->wants_reserve = false;
    spool_report_change(spool);
}

uint64_t space_announcements(const struct spool *spool)
{
    return spool->space->announcements;
}

bool space_want_room(struct spool *spool, bool in_reserve, uint64_t announcements)
{
    struct space *space = spool->space;
    if (space->announcements != announcements)
        return false;
    if (in_reserve)
        space->wants_reserve = true;
    else
        space->wants_room = true;
    janitor_wake(spool);
    return true;
}

struct shortage space_shortage(const struct spool *spool)
{
    const struct space *space = spool->space;
    return (struct shortage){space->wants_room, space->wants_reserve, space->disk_is_full};
}

bool space_is_ample(const struct spool *spool)
{
    const struct space *space = spool->space;
    return !space->wants_room && !space->wants_reserve && !space->disk_is_full;
}

static uint64_t ordinary_limit(const struct space *space)
{
    return space->limit - space->limit / RESERVE_SHARE;
}

bool space_check_limit(const struct spool *spool, size_t length, enum space_account account,
                       struct error *error)
{
    const struct space *space = spool->space;
    bool in_reserve = account == SPACE_RESERVE;
    uint64_t used = in_reserve ? space->reserve_used : space->used - space->reserve_used;
    uint64_t limit = in_reserve ? space->limit / RESERVE_SHARE : ordinary_limit(space);
    if (account == SPACE_OVERDRAFT && used <= limit + MAX(limit / OVERDRAFT_SHARE, LEAST_OVERDRAFT))
        return true;
    if (space->is_limit_lifted || used == 0 || used + SEGMENT_HEADER_SIZE + length <= limit)
        return true;
    error_set(error, "the spool is full");
    lag_name_worst(spool, error);
    return false;
}

uint64_t space_segment_size(const struct spool *spool, enum space_account account)
{
    return spool->space->segment_size / (account == SPACE_RESERVE ? RESERVE_SEGMENTS : 1);
}

void space_empty_reserve(struct spool *spool)
{
    struct space *space = spool->space;
    if (space->disk_is_full || !space->reserve_used || space->used > ordinary_limit(space) / 4 * 3)
        return;
    struct segment *segment;
    TAILQ_FOREACH (segment, &spool->segments, link)
        segment->is_reserve = false;
    space->reserve_used = 0;
    janitor_wake(spool);
}

void space_warn(struct spool *spool)
{
    static struct diag_limit limit;
    struct space *space = spool->space;
    uint64_t tenths = space->used / (space->limit / 10);
    while (space->marks_passed && tenths + 1 < marks[space->marks_passed - 1].tenths)
        space->marks_passed--;
    while (space->marks_passed < COUNT_OF(marks) && tenths >= marks[space->marks_passed].tenths) {
        struct error warning;
        error_set(&warning, "the spool is %s full", marks[space->marks_passed++].words);
        lag_name_worst(spool, &warning);
        monitor_unlock(&spool->monitor);
        diag_limited(&limit, DIAG_WARNING, "%s", warning.text);
        monitor_lock(&spool->monitor);
    }
}

uint64_t space_free_on_disk(const struct spool *spool)
{
    struct statvfs disk;
    bool is_known = statvfs(spool_storage_folder(spool), &disk) == 0 && disk.f_blocks;
    return is_known ? disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

bool space_plan_segment(struct spool *spool, size_t length, enum space_account account,
                        struct error *error)
{
    struct space *space = spool->space;
    bool in_reserve = account == SPACE_RESERVE;
    uint64_t free_space = space_free_on_disk(spool);
    monitor_lock(&spool->monitor);
    uint64_t room = MIN(space->limit, free_space);
    space->segment_size = MIN(room / FEWEST_SEGMENTS, LARGEST_SEGMENT);

    /* Sinks on the same disk write a record out before its segment can be freed, and may write
     * more than came in. So the spool leaves as much of the disk free as it holds itself. */
    uint64_t owed = in_reserve ? space->reserve_used : account == SPACE_ORDINARY ? space->used : 0;
    bool fits = space->is_limit_lifted || free_space >= owed + length + DISK_FLOOR;
    if (account == SPACE_ORDINARY)
        space->disk_is_full = !fits;
    if (!fits) {
        error_set(error,
                  "the disk of %s is nearly full, and the sinks need the rest; free some space",
                  spool_storage_folder(spool));
        error->code = ENOSPC;
        lag_name_worst(spool, error);
    }
    monitor_unlock(&spool->monitor);
    return fits;
}

/* Writes cost less when the file already has its blocks. But `used` does not count those blocks,
 * so they are allocated only while the spool is mostly empty. */
void space_preallocate(struct spool *spool, int fd)
{
    const struct space *space = spool->space;
    monitor_lock(&spool->monitor);
    bool has_plenty = space->segment_size == LARGEST_SEGMENT && space->used < space->limit / 4;
    monitor_unlock(&spool->monitor);
    if (has_plenty)
        (void)fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, LARGEST_SEGMENT);
}

void spool_lift_limit(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    spool->space->is_limit_lifted = true;
    monitor_unlock(&spool->monitor);
}

void spool_resize(struct spool *spool, uint64_t size)
{
    monitor_lock(&spool->monitor);
    spool->space->limit = size;
    janitor_wake(spool);
    monitor_unlock(&spool->monitor);
}

bool spool_is_crowded(struct spool *spool)
{
    const struct space *space = spool->space;
    return space->wants_room || space->used > space->limit / 4;
}

bool spool_is_full(struct spool *spool)
{
    return spool->space->wants_room;
}

struct spool_usage spool_usage(struct spool *spool)
{
    const struct space *space = spool->space;
    return (struct spool_usage){space->used, space->limit, spool_writer_appended(spool)};
}
