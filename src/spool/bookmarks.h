/* Bookmarks are small notes that are appended with records, and so are stored if and only if
 * those records are. An input uses one to keep how far it has read, and finds its place again
 * after any crash. The latest value of each key holds, and outlasts its segment.
 * docs/spool-format.md has the layout.
 *
 * batch_add_bookmark adds one to a batch, which need not have records. A key starts with a
 * prefix that names its owner, as in "file:". All keys are held in memory, so an owner forgets
 * those that it no longer needs.
 *
 * A batch with bookmarks is synced at once, and no sink sees its records before that. A power
 * cut loses only the newest such batches, never one in between, and loses their records and
 * bookmarks together. A batch that the spool refuses changes no bookmark. A temporary spool
 * keeps its bookmarks until it is closed. */
#pragma once

#include "spool/spool.h"

/* Whether the appended batch of that `serial` has had its sync. */
bool spool_bookmarks_are_safe(struct spool *spool, uint64_t serial);

/* Visits the latest of each key that starts with `prefix`, of those appended so far. The slices
 * last for the call, which must not use the spool. Any thread may call. */
void spool_visit_bookmarks(struct spool *spool, struct slice prefix, bookmark_visitor *visit,
                           void *context);
