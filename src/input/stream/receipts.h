/* The promises that wait for a sync, oldest first. One sync keeps all that it covers. */
#pragma once

#include <sys/queue.h>

#include "spool/spool.h"

struct source;

struct receipt {
    STAILQ_ENTRY(receipt) link;
    struct source *source; /* NULL once it has closed */
    size_t token;
    struct spool_range range;
};

struct receipts {
    STAILQ_HEAD(, receipt) queue;
    struct receipt *first_unplaced; /* it and those after it wait for the batch to be appended */
};

void receipts_init(struct receipts *receipts);
void receipts_free(struct receipts *receipts);

void receipts_add(struct receipts *receipts, struct source *source, size_t token);

/* Says where the batch went. Returns whether any receipt was waiting for that. */
bool receipts_place(struct receipts *receipts, struct spool_range range);

/* Takes the oldest receipt, if the fate of its records is known. */
bool receipts_take(struct receipts *receipts, struct spool *spool, struct receipt *taken,
                   bool *safe);

void receipts_forget(struct receipts *receipts, const struct source *source);
