#include "input/stream/receipts.h"

#include <stdlib.h>

#include "base/memory.h"

void receipts_init(struct receipts *receipts)
{
    STAILQ_INIT(&receipts->queue);
    receipts->first_unplaced = NULL;
}

void receipts_free(struct receipts *receipts)
{
    for (struct receipt *receipt = STAILQ_FIRST(&receipts->queue), *next; receipt; receipt = next) {
        next = STAILQ_NEXT(receipt, link);
        free(receipt);
    }
}

void receipts_add(struct receipts *receipts, struct source *source, size_t token)
{
    struct receipt *receipt = memory_zeroed(sizeof *receipt);
    *receipt = (struct receipt){.source = source, .token = token};
    STAILQ_INSERT_TAIL(&receipts->queue, receipt, link);
    if (!receipts->first_unplaced)
        receipts->first_unplaced = receipt;
}

bool receipts_place(struct receipts *receipts, struct spool_range range)
{
    struct receipt *first = receipts->first_unplaced;
    for (struct receipt *receipt = first; receipt; receipt = STAILQ_NEXT(receipt, link))
        receipt->range = range;
    receipts->first_unplaced = NULL;
    return first;
}

bool receipts_take(struct receipts *receipts, struct spool *spool, struct receipt *taken,
                   bool *safe)
{
    struct receipt *oldest = STAILQ_FIRST(&receipts->queue);
    if (!oldest || oldest == receipts->first_unplaced)
        return false;
    enum spool_safety safety = spool_safety(spool, oldest->range);
    if (safety == SPOOL_UNSYNCED)
        return false;
    *safe = safety == SPOOL_SAFE;
    *taken = *oldest;
    STAILQ_REMOVE_HEAD(&receipts->queue, link);
    free(oldest);
    return true;
}

void receipts_forget(struct receipts *receipts, const struct source *source)
{
    for (struct receipt *receipt = STAILQ_FIRST(&receipts->queue); receipt;
         receipt = STAILQ_NEXT(receipt, link)) {
        if (receipt->source == source)
            receipt->source = NULL;
    }
}
