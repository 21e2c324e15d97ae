/* `keep-size` for a store: takes the oldest records of the hosts that use the most.
 *
 * It goes in rounds. Each reads the summaries of a sample of the blocks, so nothing is counted
 * while records are stored. */
#pragma once

#include "sink/retention/host_shares.h"
#include "sink/retention/timeline.h"
#include "sink/store/store_rewrite.h"

/* Set `timeline` and the first two members of `alarm`. */
struct store_trim {
    struct timeline *timeline;
    struct retention_alarm alarm;

    /* The rest is private. */
    struct host_shares shares;
    int64_t owed;    /* the bytes that this round has still to take */
    bool has_taken;  /* in this round */
    bool was_misled; /* the last round found nothing of the hosts that it chose */
};

/* Does a bounded amount towards keep-size, which the folder is over. Clears `can_go_on` if there is
 * nothing that it could take. */
bool store_trim_step(struct store_trim *trim, struct store_folder *folder, enum store_pace pace,
                     bool *can_go_on, struct error *error);

void store_trim_free(struct store_trim *trim);
