/* Chooses what `keep-size` deletes: the oldest records of the hosts that use the most.
 *
 * It goes in rounds. Each measures a sample of the blocks, and takes from every host what it has
 * above three quarters of the largest share. So nothing is counted while records are stored, and
 * hosts that use about as much as one another lose their records together, in whole blocks. */
#pragma once

#include "base/name_table.h"
#include "sink/sqlite/sqlite_stretch.h"

/* A zeroed struct is ready for use, and so is one that has been freed. */
struct sqlite_trim {
    struct slice largest_host;
    int64_t largest_bytes;

    /* The rest is private. */
    struct name_table shares;
    bool is_blind;  /* this round takes the oldest records, whoever sent them */
    int64_t owed;   /* the bytes that this round has still to take */
    int64_t target; /* and what it began with */
    int64_t next;   /* the id at which it goes on */
    int64_t latest; /* of the entries that this step deleted, or NEVER */
};

void sqlite_trim_free(struct sqlite_trim *trim);

/* Gives the block to delete from next, or none if a round has just ended. */
bool sqlite_trim_choose(struct sqlite_trim *trim, sqlite3 *db, struct sqlite_stretch *block,
                        struct error *error);

/* Deletes from that block. Gives the latest time of receipt that went, or NEVER if nothing did. */
bool sqlite_trim_delete(struct sqlite_trim *trim, sqlite3 *db, struct sqlite_stretch block,
                        int64_t *latest, struct error *error);
