/* Chooses whose records `keep-size` deletes, from a sample of what each host uses.
 *
 * It ranks the hosts, and takes from those above the first clear gap in their sizes, or from all if
 * there is none. To even out every difference instead would cost several times as much as storing
 * the records did. */
#pragma once

#include "base/name_table.h"

/* A zeroed struct is an empty sample, and so is one that has been freed. */
struct host_shares {
    int64_t total; /* the bytes of the sample */

    /* Set by host_shares_choose. */
    struct slice largest;
    int64_t largest_bytes;
    int64_t least; /* the smallest share among the chosen hosts; 0 if all are chosen */
    int64_t from;  /* the least `from` among those, or 0 */

    /* The rest is private. */
    struct name_table hosts;
    size_t memory;
};

/* Adds `bytes` to a host's share. `from` is the caller's own measure of where in its records
 * those bytes are, and is kept only the first time that the host is seen. */
void host_shares_add(struct host_shares *shares, struct slice host, int64_t bytes, int64_t from);

/* Chooses the hosts to delete from. Gives how many of the sample's bytes to delete before taking
 * a new sample. */
int64_t host_shares_choose(struct host_shares *shares, bool takes_from_all);

bool host_shares_is_chosen(const struct host_shares *shares, struct slice host);

void host_shares_free(struct host_shares *shares);
