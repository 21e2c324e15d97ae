/* A file sink's second thread. It syncs files while the first goes on writing, then stores the
 * facts that this has made true, and only then confirms the position. */
#pragma once

#include "sink/file/ledger.h"
#include "sink/file/log_folder.h"
#include "sink/sink.h"

struct checkpointer;

/* Borrows its arguments. */
struct checkpointer *checkpointer_start(const struct log_folder *folder, struct ledger *ledger,
                                        struct sink_link *link, struct error *error);

/* Asks for a checkpoint at `position`. `facts` has one for each file written since the last
 * request, and `new_files` those of them whose names may not be synced yet. Requests that pile up
 * are served as one. Fails if an earlier one did, or with `wait`, this one. */
bool checkpointer_request(struct checkpointer *checkpointer, struct slice facts,
                          struct slice new_files, uint64_t position, bool wait,
                          struct error *error);

/* Returns once what was asked for is done, and fails if any of it did. */
bool checkpointer_wait(struct checkpointer *checkpointer, struct error *error);

/* Finishes what was asked for, and frees it. Accepts NULL. */
void checkpointer_stop(struct checkpointer *checkpointer);
