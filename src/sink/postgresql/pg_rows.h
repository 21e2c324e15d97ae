/* Records as rows of the table `records`, in PostgreSQL's binary format, and back again. */
#pragma once

#include "base/buffer.h"
#include "library/postgresql.h"
#include "record/parse/field_list.h"
#include "record/property.h"

#define PG_ROWS_COLUMNS                                                                            \
    "(time, received, peer, input, host, facility, severity, app, pid, msgid, message, fields,"    \
    " exact)"

/* Whether a row is odd: its columns may lead SQL to another verdict than its record gets from a
 * filter. The first byte of `exact` says so. An earlier release left that NULL, and its rows are
 * odd if they may have unread fields or a repeated key. */
#define PG_ROWS_ODD_SQL                                                                            \
    "CASE WHEN exact IS NOT NULL THEN substr(exact, 1, 1) <> decode('00', 'hex')"                  \
    " WHEN fields IS NULL THEN false WHEN strpos(message, '{') > 0 THEN true"                      \
    " ELSE fields::text ~ '(\"truncated|[]])\": ' END"

/* Rows gathered for a COPY. A zeroed struct is empty and ready for use. */
struct pg_rows {
    struct buffer bytes;
    struct buffer json;  /* private */
    struct buffer exact; /* private */
};

void pg_rows_add(struct pg_rows *rows, const struct record *record);
void pg_rows_free(struct pg_rows *rows);

/* A row that is read back has a column for each property_kind, in that order, and then these. */
enum { PG_COLUMN_EXACT = PROPERTY_FIELD + 1, PG_COLUMN_ID };

/* Reads the one row of a binary result, in which any column may be NULL. The record borrows from
 * the result and from `fields`. Fails only for a row that logpond did not write. */
bool pg_rows_read(const PGresult *row, struct field_list *fields, struct record *record,
                  struct error *error);

/* A bigint or a timestamptz of such a row. NULL gives 0. */
int64_t pg_rows_number(const PGresult *row, int column);
int64_t pg_rows_time(const PGresult *row, int column);
