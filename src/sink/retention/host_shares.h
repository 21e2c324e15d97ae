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
    int64_t least; /* share of the hosts that are chosen; 0 if all are */
    int64_t from;  /* the least `from` among those, or 0 */

    /* The rest is private. */
    struct name_table hosts;
    size_t memory;
};

/* `from` is kept if the host is new. It is for the caller to say where in its records that was. */
void host_shares_add(struct host_shares *shares, struct slice host, int64_t bytes, int64_t from);

/* Gives how many of the sample's bytes are to go before it is time for a new sample. */
int64_t host_shares_choose(struct host_shares *shares, bool takes_from_all);

bool host_shares_is_chosen(const struct host_shares *shares, struct slice host);

void host_shares_free(struct host_shares *shares);
