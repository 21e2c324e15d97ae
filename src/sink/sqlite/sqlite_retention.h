/* Applies `keep` and `keep-size` to the SQLite sink's database. */
#pragma once

#include "sink/sqlite/sqlite_space.h"

/* Works for a fraction of a second at most, in transactions of its own, and says when there will
 * be more to do if nothing is added. Both times are on the wall clock. */
bool sqlite_retention_apply(struct sqlite_space *space, int64_t now, int64_t *due,
                            struct error *error);
