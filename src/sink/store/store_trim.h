/* `keep-size` for a store: takes the oldest records of the hosts that use the most.
 *
 * It goes in rounds. Each reads the summaries of a sample of the blocks, so nothing is counted
 * while records are stored. */
#pragma once

#include "sink/retention/host_shares.h"
#include "sink/retention/timeline.h"
#include "sink/store/store_rewrite.h"

/* Before use, set `timeline`, `alarm.sink` and `alarm.retention`. */
struct store_trim {
    struct timeline *timeline;
    struct retention_alarm alarm;
    bool is_far_behind; /* set by the sink; speed then counts for more than fairness */

    /* The rest is private. */
    struct host_shares shares;
    int64_t owed;    /* the bytes that this round has still to take */
    bool has_taken;  /* in this round */
    bool was_misled; /* the last round found nothing of the hosts that it chose */

    /* The members below describe the file that is being trimmed. */
    struct store_pruner pruner;
    uint32_t number;
    struct place horizon; /* blocks that start after this are not yet due */
    double allowance;     /* the bytes that may still be taken */
    int64_t granted;      /* what the allowance was at first */
    int64_t latest;       /* when the newest record that was taken was received */
};

/* Does a bounded amount of trimming on a folder that exceeds keep-size. Clears `can_go_on` if
 * there is nothing to remove. */
bool store_trim_step(struct store_trim *trim, struct store_folder *folder, enum store_pace pace,
                     bool *can_go_on, struct error *error);

/* Whether a file is half done. The next step then comes before any other change to a closed file.
 */
static inline bool store_trim_is_under_way(const struct store_trim *trim)
{
    return trim->pruner.paused != NULL;
}

void store_trim_free(struct store_trim *trim);
