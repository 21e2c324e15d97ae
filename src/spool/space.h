/* The spool's accounts: how much it holds, how much it may hold, and who waits for room. A share of
 * the limit is the reserve, through which datagrams pass while the rest is full. */
#pragma once

#include "spool/spool_internal.h"

/* What a batch is counted against. An overdraft lies in ordinary segments, past their limit. */
enum space_account { SPACE_ORDINARY, SPACE_RESERVE, SPACE_OVERDRAFT };

/* Release it with free. */
struct space *space_new(uint64_t limit);

/* Counts bytes that a segment has gained or lost. */
void space_add(struct spool *spool, const struct segment *segment, uint64_t bytes);
void space_subtract(struct spool *spool, const struct segment *segment, uint64_t bytes);

/* Subtracts a segment that has left the list, and has `remove_file` called with no lock. Announces
 * the room after that. */
void space_release(struct spool *spool, const struct segment *segment,
                   void (*remove_file)(struct spool *, const struct segment *));

/* Tells those who wait for room to try again. May unlock meanwhile. */
void space_announce_room(struct spool *spool);

/* How often room has been announced. It needs no lock. */
uint64_t space_announcements(const struct spool *spool);

/* Notes that an append waits for room, and wakes the janitor. If room has been announced since the
 * caller read `announcements`, it returns false instead, and the caller tries again at once. */
bool space_want_room(struct spool *spool, bool in_reserve, uint64_t announcements);

struct shortage {
    bool wants_room;
    bool wants_reserve;
    bool disk_is_full;
};

struct shortage space_shortage(const struct spool *spool);

/* Whether no append waits for room and the disk is not full. */
bool space_is_ample(const struct spool *spool);

/* Whether the limit leaves room for a batch. If not, the error names the sink that holds most. */
bool space_check_limit(const struct spool *spool, size_t length, enum space_account account,
                       struct error *error);

/* The size to which the newest segment may grow. */
uint64_t space_segment_size(const struct spool *spool, enum space_account account);

/* Makes the reserve's segments ordinary ones if there is room again, so that no sink misses them.
 */
void space_empty_reserve(struct spool *spool);

/* Warns if the spool has filled past a mark. May unlock meanwhile. */
void space_warn(struct spool *spool);

/* The last three ask the disk, so call them without the monitor. */

/* UINT64_MAX if the disk does not tell. */
uint64_t space_free_on_disk(const struct spool *spool);

/* Chooses the size of the next segment. Fails with ENOSPC if the disk cannot spare a batch. */
bool space_plan_segment(struct spool *spool, size_t length, enum space_account account,
                        struct error *error);

/* Gives a new segment's file its blocks in advance, if there is room to spare. */
void space_preallocate(struct spool *spool, int fd);
