/* The acknowledgements that wait for a sync, oldest first. One sync releases all that it covers. */
#pragma once

#include <sys/queue.h>

#include "spool/spool.h"

struct source;

struct pending_ack {
    STAILQ_ENTRY(pending_ack) link;
    struct source *source; /* NULL once it has closed */
    size_t token;
    struct spool_range range;
};

struct pending_acks {
    STAILQ_HEAD(, pending_ack) queue;
    struct pending_ack *first_unplaced; /* this and later ones are not yet in the spool */
};

void pending_acks_init(struct pending_acks *acks);
void pending_acks_free(struct pending_acks *acks);

void pending_acks_add(struct pending_acks *acks, struct source *source, size_t token);

/*
 * Assigns the batch's range in the spool to the acknowledgements that had none. Returns whether
 * there were any.
 */
bool pending_acks_place(struct pending_acks *acks, struct spool_range range);

/* Takes the oldest, if the sync of its records has succeeded or failed. */
bool pending_acks_take(struct pending_acks *acks, struct spool *spool, struct pending_ack *taken,
                       bool *safe);

void pending_acks_forget(struct pending_acks *acks, const struct source *source);
