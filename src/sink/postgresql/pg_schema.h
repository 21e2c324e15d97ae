/* The tables, in the first schema of the connection's search_path: see docs/spool-format.md. Any
 * number of servers may make these calls at once. Days count from 1970, in UTC. */
#pragma once

#include "sink/postgresql/pg_connection.h"

/* These give a `relname`, and can be narrowed with AND. They read the catalogue itself, since a
 * cache may be older than the lock. */
#define PG_TABLES_SQL                                                                              \
    "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace"                     \
    " WHERE nspname = current_schema()"
#define PG_PARTITIONS_SQL                                                                          \
    PG_TABLES_SQL " AND relname ~ '^records_[0-9]{8}$' AND pg_class.oid IN"                        \
                  " (SELECT inhrelid FROM pg_inherits WHERE inhparent = 'records'::regclass)"

/* The `day` of each partition, and when a `day` ends. */
#define PG_DAYS_SQL                                                                                \
    "SELECT to_date(right(relname, 8), 'YYYYMMDD') AS day FROM (" PG_PARTITIONS_SQL ") partitions"
#define PG_DAY_END_SQL "((day + 1)::timestamp AT TIME ZONE 'UTC')"

/* Makes what is missing of the tables. Refuses another program's, and a later version's. */
bool pg_schema_prepare(struct pg_connection *connection, struct error *error);

/* Makes the partition for what is received on a day, if it is missing. */
bool pg_schema_add_day(struct pg_connection *connection, int64_t day, struct error *error);

/* Starts a transaction during which no other server changes the tables. */
bool pg_schema_begin_change(struct pg_connection *connection, struct error *error);

/* Within such a transaction: drops a day's partition, if there is one. */
bool pg_schema_drop_day(struct pg_connection *connection, int64_t day, struct error *error);
