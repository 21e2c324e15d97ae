/* A search's connection to PostgreSQL. It is made when first needed and again after a failure, and
 * only reads. Its waits end when the search is cancelled, and the server's work ends with them. */
#pragma once

#include "query/source.h"
#include "sink/postgresql/pg_connection.h"
#include "sink/postgresql/pg_filter.h"

struct pg_reader;

/* Borrows a binary result of one row, and returns whether more are wanted. */
typedef bool pg_row_visitor(void *context, const PGresult *row);

/* `location` is from a pg_login. */
struct pg_reader *pg_reader_new(const char *location);
void pg_reader_free(struct pg_reader *reader);

/* Call it before the others, which work for `scan` from then on. That may be NULL. Fails with
 * ENOENT if no sink has made the tables. */
bool pg_reader_begin(struct pg_reader *reader, const struct scan *scan, struct error *error);

/* What to select from for the table `records`, with all of today's columns. */
const char *pg_reader_table(const struct pg_reader *reader);

/* Runs the statement, visits its rows until the visitor returns false, and frees the statement. */
bool pg_reader_select(struct pg_reader *reader, struct pg_statement *statement,
                      pg_row_visitor *visit, void *context, struct error *error);
