/* Moves a push's records to the intake a step at a time, and learns when they are safe. So masks,
 * counts and a full spool apply as for any source, and a large request shares its reactor. */
#pragma once

#include "input/http/push_protocol.h"
#include "input/intake.h"

/* Starts zeroed, and again after http_storer_release. */
struct http_storer {
    const struct push *push;
    const struct push_protocol *protocol;
    struct batch unmoved;
    size_t promised; /* the room in the spool that it has been given and has yet to use */
    size_t moved;    /* records, over all loads; each sync has the number so far as its token */
    unsigned syncs;  /* how many syncs it waits for */
    bool has_failed; /* one of its syncs has failed */
};

/* Borrows the records, which must be finished, until it has none left. */
void http_storer_load(struct http_storer *storer, const struct push *push,
                      const struct push_protocol *protocol);

static inline bool http_storer_has_records(const struct http_storer *storer)
{
    return storer->unmoved.body.rest.length > 0;
}

/*
 * Returns whether the spool has room for all the records, and if so reserves that room against
 * other requests.
 */
bool http_storer_claim_room(struct http_storer *storer, struct intake *intake);

/* Moves up to `most` records to the intake, as coming from `origin`. Returns their number. */
uint32_t http_storer_step(struct http_storer *storer, struct source *source, struct origin origin,
                          uint64_t most);

void http_storer_release(struct http_storer *storer);
