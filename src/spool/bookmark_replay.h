/* At a start, brings the table of bookmarks up to date from the segments. The table is saved
 * whenever a segment with bookmarks is sealed, so there are seldom more than two to read. */
#pragma once

#include "spool/spool_internal.h"

/* Set the first two members and zero the rest. */
struct bookmark_replay {
    struct spool *spool;
    uint64_t first_segment;
    uint64_t synced_serial; /* the highest that any batch knew to be synced */
};

/* Pass all segments in order to bookmark_replay_survey, and then all to bookmark_replay_apply.
 * Both need the segment's file open and its size known. */
bool bookmark_replay_survey(struct bookmark_replay *replay, struct segment *segment,
                            struct error *error);
bool bookmark_replay_apply(struct bookmark_replay *replay, struct segment *segment,
                           const char *path, struct error *error);
