/* The tables, in the first schema of the connection's search_path: see docs/spool-format.md. Any
 * number of servers may make these calls at once. Each call is a transaction of its own. */
#pragma once

#include "sink/postgresql/pg_connection.h"

/* Makes the tables if they are missing. Refuses another program's, and a later version's. */
bool pg_schema_prepare(struct pg_connection *connection, struct error *error);

/* Makes the partition for what is received on a day, counted from 1970 in UTC, if it is missing. */
bool pg_schema_add_day(struct pg_connection *connection, int64_t day, struct error *error);

/* Drops the oldest partition before `day`, and says whether there was one. It waits only briefly
 * for other people's queries, since every writer waits behind it. */
bool pg_schema_drop_before(struct pg_connection *connection, int64_t day, bool *dropped,
                           struct error *error);
