/* Applies `keep` to a table that servers with different clocks may share. A day is dropped only
 * if it is old both by this server's timeline and by the database's clock, which may be this
 * machine's own. Days count from 1970, in UTC. */
#pragma once

#include "sink/postgresql/pg_connection.h"

/* Call this in each transaction that stores rows of `day`, even without `keep`. If the
 * database's clock shows the rows to be newer than that day, it records this in
 * `logpond_late_days`, so that no server drops them too soon. */
bool pg_retention_note_write(struct pg_connection *connection, struct timeline *timeline,
                             int64_t day, struct error *error);

/* Drops the oldest day that has expired, and sets `pause` to the time until it is worth another
 * call. It waits only briefly for other people's queries, since every writer waits behind it. */
bool pg_retention_apply(struct pg_connection *connection, struct timeline *timeline, int64_t keep,
                        int64_t *pause, struct error *error);
