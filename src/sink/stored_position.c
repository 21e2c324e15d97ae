#include "sink/stored_position.h"

#include <inttypes.h>
#include <sys/param.h>

#include "base/diag.h"
#include "base/loss.h"
#include "base/random.h"
#include "sink/runner/sink_cursor.h"

/* Serials that are further apart than this belong to different destinations. */
#define WIDEST_GAP (UINT64_C(1) << 44)
#define LOWEST_FIRST_SERIAL (UINT64_C(1) << 61)

static uint64_t first_serial(void)
{
    uint64_t random;
    random_fill(&random, sizeof random);
    return LOWEST_FIRST_SERIAL + random % LOWEST_FIRST_SERIAL;
}

static void find_missing(struct position_keeper *keeper, struct cursor_receipt receipt)
{
    struct stored_position stored = keeper->stored;
    uint64_t gap = receipt.serial - stored.serial;
    /* Someone has set the position back by hand. */
    if (gap == 0 && stored.position < receipt.position)
        gap = receipt.position - stored.position;
    if (!receipt.serial || gap == 0 || gap >= WIDEST_GAP)
        return;
    /* A gap that comes from positions includes those that each start skipped. */
    keeper->missing = gap % POSITIONS_RESERVED;
    keeper->missing_end = receipt.position;
}

static void cap_stored_position(struct position_keeper *keeper, uint64_t offer_limit)
{
    /* Positions are reserved far ahead, so `fresh` is often the tighter bound. */
    uint64_t believed = MIN(offer_limit, keeper->setup->fresh);
    if (keeper->stored.position <= believed)
        return;
    if (keeper->stored.position > offer_limit)
        diag(DIAG_WARNING,
             "sink \"%s\": its destination has records that this state-dir never sent, as after a "
             "restore from a backup; new records are stored as usual",
             keeper->setup->name);
    keeper->stored.position = believed;
    keeper->stored.serial++; /* or a later backup would take this for a loss */
}

bool stored_position_judge(struct position_keeper *keeper, const struct sink_setup *setup,
                           struct stored_position found)
{
    *keeper = (struct position_keeper){.stored = found, .setup = setup};
    if (!found.serial && !found.position) {
        keeper->stored = (struct stored_position){setup->start, first_serial()};
        return true;
    }
    /* A position with no serial was stored by an earlier release. The serial is taken from the
     * position, so that every copy of that destination gets a consistent one. */
    if (!found.serial)
        keeper->stored.serial = found.position;
    const struct cursor *cursor = sink_cursor(setup->link);
    if (cursor) {
        struct cursor_state state = cursor_state(cursor);
        find_missing(keeper, state.receipt);
        cap_stored_position(keeper, state.offer_limit);
    }
    return keeper->stored.serial != found.serial;
}

static bool raise_offer_limit(struct position_keeper *keeper, struct error *error)
{
    struct cursor *cursor = sink_cursor(keeper->setup->link);
    return !cursor || cursor_raise_offer_limit(cursor, &keeper->offer_limit, error);
}

/* The sink has come as far as `position`. While records are missing the old receipt stays, so that
 * an open after a crash finds them missing still. */
static void settle(struct position_keeper *keeper, uint64_t position)
{
    struct cursor *cursor = sink_cursor(keeper->setup->link);
    if (!cursor || position < keeper->missing_end)
        return;
    if (keeper->missing) {
        loss_add(LOSS_ROLLED_BACK, keeper->missing);
        diag(DIAG_WARNING,
             "sink \"%s\": %" PRIu64 " %s lost, since its destination went back to an "
             "earlier state than the spool reaches",
             keeper->setup->name, keeper->missing,
             keeper->missing == 1 ? "record is" : "records are");
    }
    keeper->missing = keeper->missing_end = 0;
    cursor_keep_receipt(cursor,
                        (struct cursor_receipt){keeper->stored.position, keeper->stored.serial});
}

bool stored_position_resume(struct position_keeper *keeper, struct error *error)
{
    struct sink_link *link = keeper->setup->link;
    if (keeper->missing && cursor_rewind(sink_cursor(link), keeper->stored.position))
        diag(DIAG_WARNING,
             "sink \"%s\": its destination lacks %" PRIu64 " records that it had taken, as after a "
             "failover or a restore; those that the spool still holds are sent again",
             keeper->setup->name, keeper->missing);
    if (keeper->stored.position > keeper->setup->start)
        sink_confirm(link, keeper->stored.position);
    settle(keeper, sink_confirmed(link));
    /* The limit is raised only now that the destination's position has been capped, and so is
     * not one that a restored state-dir has yet to reach. A crash before this leaves the old
     * limit, and the next open judges the same way. */
    return raise_offer_limit(keeper, error);
}

bool stored_position_next(struct position_keeper *keeper, uint64_t position,
                          struct stored_position *next, struct error *error)
{
    *next = (struct stored_position){position, keeper->stored.serial + keeper->added};
    return position <= keeper->offer_limit || raise_offer_limit(keeper, error);
}

void stored_position_confirm_earlier(struct position_keeper *keeper, struct stored_position stored)
{
    uint64_t count = stored.serial - keeper->stored.serial;
    uint64_t replaced = MIN(count, keeper->replaced); /* those come first */
    /* With no new records the stored position may lag: there is nothing after it to store twice. */
    if (count)
        keeper->stored = stored;
    keeper->missing -= MIN(keeper->missing, replaced);
    keeper->added -= count;
    keeper->replaced -= replaced;
    settle(keeper, stored.position);
    sink_confirm(keeper->setup->link, stored.position);
}

void stored_position_confirm(struct position_keeper *keeper, uint64_t position)
{
    stored_position_confirm_earlier(
        keeper, (struct stored_position){position, keeper->stored.serial + keeper->added});
}

void stored_position_drop(struct position_keeper *keeper)
{
    keeper->added = keeper->replaced = 0;
}
