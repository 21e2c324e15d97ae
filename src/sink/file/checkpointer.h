/* A file sink's second thread. It syncs files while the sink's own thread goes on writing, then
 * stores the ledger entries for the synced bytes, and only then confirms the position. */
#pragma once

#include "sink/file/ledger.h"
#include "sink/file/log_folder.h"
#include "sink/sink.h"

struct checkpoint {
    struct buffer entries;   /* one for each file written since the last request */
    struct buffer new_files; /* those of them whose names may not be synced yet */
    uint64_t position;
    bool is_flood; /* its lines leave the page cache once synced, so as to push nothing else out */
};

struct checkpointer;

/* Borrows its arguments. */
struct checkpointer *checkpointer_start(const struct log_folder *folder, struct ledger *ledger,
                                        struct sink_link *link, struct error *error);

/* Asks for a checkpoint, and takes over its buffers. Requests that pile up are served as one.
 * Fails if an earlier checkpoint failed or, with `wait`, if this one does. */
bool checkpointer_request(struct checkpointer *checkpointer, struct checkpoint checkpoint,
                          bool wait, struct error *error);

/* Returns once what was asked for is done, and fails if any of it did. */
bool checkpointer_wait(struct checkpointer *checkpointer, struct error *error);

/* Finishes what was asked for, and frees it. Accepts NULL. */
void checkpointer_stop(struct checkpointer *checkpointer);
