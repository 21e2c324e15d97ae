/* The records that one sink has set aside, because its destination refuses them or because a filter
 * cannot decide on them. They wait in a file of bounded size until they are resent or discarded.
 *
 * To resend them is to give them fresh positions, in a gap of the spool. The sink then meets them
 * in their turn like any others, so all that it promises of a crash holds for them too. Any thread
 * may call. */
#pragma once

#include "sink/runner/set_aside_file.h"
#include "spool/cursor.h"

struct set_aside;

/* `folder` is NULL for a temporary spool, with which nothing can be set aside. */
struct set_aside *set_aside_open(struct spool *spool, const struct cursor *cursor,
                                 const char *folder, struct error *error);

/* Accepts NULL. */
void set_aside_close(struct set_aside *aside);

/* Stores a record durably. If the file is at its limit, the error's code is EFBIG. */
bool set_aside_add(struct set_aside *aside, const struct aside_record *record, struct error *error);

/* The first position that the sink may yet meet again, since its cursor can go back. */
uint64_t set_aside_first_repeatable(const struct set_aside *aside);

/* Hands over the positions of the set-aside records that the sink may meet again, as found at
 * the open. Each is encoded by wire_put_u64. */
void set_aside_take_repeatable(struct set_aside *aside, struct buffer *positions);

/* These apply to all the records that wait, and give their number. */
bool set_aside_resend(struct set_aside *aside, uint64_t *count, struct error *error);
bool set_aside_discard(struct set_aside *aside, uint64_t *count, struct error *error);

/* The positions of the records that are being resent; an empty range if there are none. */
struct spool_range set_aside_resending(struct set_aside *aside);

/* Records that are being resent, as the body of a spool's batch. */
struct resent_batch {
    struct buffer body;
    struct spool_range range;
    bool is_routed; /* they were refused, so it is known that they are for this sink */
    uint64_t next_offset;
};

/* Fills in a batch, which starts zeroed, with some of those records from `position` on. */
bool set_aside_read_resent(struct set_aside *aside, uint64_t position, struct resent_batch *batch,
                           struct error *error);

/* Lets go of resent records once the cursor has passed them all. For the sink's thread. */
void set_aside_tidy(struct set_aside *aside);

struct set_aside_counts {
    uint64_t held;           /* waiting, and not being resent */
    uint64_t resent;         /* offered to the sink again since the open */
    uint64_t resent_backlog; /* those of them from the position given on */
};

/* Never waits for the disk. */
struct set_aside_counts set_aside_count(struct set_aside *aside, uint64_t position);
