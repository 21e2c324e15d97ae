/* Small notes that are appended with records, and so are stored if and only if those are. An input
 * keeps there how far it has read, and finds its place again after any crash. The latest value of
 * each key holds, and outlasts its segment. docs/spool-format.md has the layout. */
#pragma once

#include "spool/spool.h"

/* Adds one between two runs. A batch may hold bookmarks and no records. An empty value forgets the
 * key. A key starts with its owner's word, as in "file:". */
void batch_add_bookmark(struct batch_builder *batch, struct slice key, struct slice value);

typedef void bookmark_visitor(void *context, struct slice key, struct slice value);

/* Visits the latest of each key that starts with `prefix`, of those appended so far. The slices
 * last for the call, which must not use the spool. Any thread may call. */
void spool_visit_bookmarks(struct spool *spool, struct slice prefix, bookmark_visitor *visit,
                           void *context);
