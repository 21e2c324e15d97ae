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

/* The rows whose `time` is more than PG_PUNCTUAL from their receipt. Only they are in the index on
 * `time`, which the server uses for a statement that has this very condition. */
#define PG_PUNCTUAL MINUTE
#define PG_UNPUNCTUAL_SQL "(time - received NOT BETWEEN interval '-1 min' AND interval '1 min')"

/* For a reader: gives three bigints for each day, in order. They are its number, its size in bytes,
 * and 1 if it has the index of the order of searches. */
extern const char pg_schema_days_sql[];

/* For a reader: fails with ENOENT if there are no tables yet, and refuses a later version's. */
bool pg_schema_inspect(struct pg_connection *connection, bool *has_exact, struct error *error);

/* Days that an earlier release made lack the indexes for searches. The function tells whether
 * any such day can be indexed now. The statement builds the indexes, which may take long. */
bool pg_schema_lacks_indexes(struct pg_connection *connection, bool *lacks, struct error *error);
extern const char pg_schema_index_sql[];

/* Makes what is missing of the tables. Refuses another program's, and a later version's. */
bool pg_schema_prepare(struct pg_connection *connection, struct error *error);

/* Makes the partition for what is received on a day, if it is missing. */
bool pg_schema_add_day(struct pg_connection *connection, int64_t day, struct error *error);

/* Starts a transaction during which no other server changes the tables. */
bool pg_schema_begin_change(struct pg_connection *connection, struct error *error);

/* Within such a transaction: drops a day's partition, if there is one. */
bool pg_schema_drop_day(struct pg_connection *connection, int64_t day, struct error *error);
