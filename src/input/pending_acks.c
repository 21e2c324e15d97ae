#include "input/pending_acks.h"

#include <stdlib.h>

#include "base/memory.h"

void pending_acks_init(struct pending_acks *acks)
{
    STAILQ_INIT(&acks->queue);
    acks->first_unplaced = NULL;
}

void pending_acks_free(struct pending_acks *acks)
{
    for (struct pending_ack *ack = STAILQ_FIRST(&acks->queue), *next; ack; ack = next) {
        next = STAILQ_NEXT(ack, link);
        free(ack);
    }
}

void pending_acks_add(struct pending_acks *acks, struct source *source, size_t token)
{
    struct pending_ack *ack = memory_zeroed(sizeof *ack);
    *ack = (struct pending_ack){.source = source, .token = token};
    STAILQ_INSERT_TAIL(&acks->queue, ack, link);
    if (!acks->first_unplaced)
        acks->first_unplaced = ack;
}

bool pending_acks_place(struct pending_acks *acks, struct spool_range range)
{
    struct pending_ack *first = acks->first_unplaced;
    for (struct pending_ack *ack = first; ack; ack = STAILQ_NEXT(ack, link))
        ack->range = range;
    acks->first_unplaced = NULL;
    return first;
}

bool pending_acks_take(struct pending_acks *acks, struct spool *spool, struct pending_ack *taken,
                       bool *safe)
{
    struct pending_ack *oldest = STAILQ_FIRST(&acks->queue);
    if (!oldest || oldest == acks->first_unplaced)
        return false;
    enum spool_safety safety = spool_safety(spool, oldest->range);
    if (safety == SPOOL_UNSYNCED)
        return false;
    *safe = safety == SPOOL_SAFE;
    *taken = *oldest;
    STAILQ_REMOVE_HEAD(&acks->queue, link);
    free(oldest);
    return true;
}

void pending_acks_forget(struct pending_acks *acks, const struct source *source)
{
    for (struct pending_ack *ack = STAILQ_FIRST(&acks->queue); ack; ack = STAILQ_NEXT(ack, link)) {
        if (ack->source == source)
            ack->source = NULL;
    }
}
