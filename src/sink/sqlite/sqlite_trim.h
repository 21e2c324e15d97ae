/* Chooses what `keep-size` deletes: the oldest records of the hosts that use the most.
 *
 * It goes in rounds. Each measures a sample of the entries, so nothing is counted while records are
 * stored. */
#pragma once

#include "sink/retention/host_shares.h"
#include "sink/sqlite/sqlite_extent.h"

/* A zeroed struct is ready for use, and so is one that has been freed. */
struct sqlite_trim {
    struct host_shares shares; /* of the sample */
    int64_t largest_bytes;
    int64_t latest; /* when the last entry that sqlite_trim_delete took was received, or NEVER */

    /* The rest is private. */
    int64_t owed;   /* the bytes that this round has still to take */
    int64_t target; /* the bytes that this round set out to take */
    int64_t next;   /* the id at which the round resumes */
};

void sqlite_trim_free(struct sqlite_trim *trim);

/* Gives the block to delete from next, or none if a round has just ended. */
bool sqlite_trim_choose(struct sqlite_trim *trim, sqlite3 *db, struct sqlite_extent *block,
                        struct error *error);

bool sqlite_trim_delete(struct sqlite_trim *trim, sqlite3 *db, struct sqlite_extent block,
                        struct error *error);
