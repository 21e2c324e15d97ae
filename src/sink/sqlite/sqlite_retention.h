/* Applies `keep` and `keep-size` to the SQLite sink's database. */
#pragma once

#include "sink/sqlite/sqlite_space.h"

struct sqlite_retention;

/* Borrows the space, and what the setup points to. */
struct sqlite_retention *sqlite_retention_new(struct sqlite_space *space,
                                              const struct sink_setup *setup,
                                              struct retention limits);

/* Accepts NULL. */
void sqlite_retention_free(struct sqlite_retention *retention);

/* Works for a fraction of a second, in transactions of its own, or for a few seconds if the
 * database would otherwise outgrow its limit. Says when there will be more to do if nothing is
 * added. Both times are on the wall clock, and only set the pace. */
bool sqlite_retention_apply(struct sqlite_retention *retention, int64_t now, int64_t *due,
                            struct error *error);
