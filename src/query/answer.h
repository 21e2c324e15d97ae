/* Answers a statement that makes rows, on all cores. */
#pragma once

#include "query/statement.h"
#include "query/table/table.h"
#include "record/time/zone.h"

struct search;

/* Where a statement is asked. */
struct answer_scope {
    struct time_range range;
    const struct place *before; /* only the records before this place, unless it is NULL */
    int64_t last_id;            /* as in a query */
    bool by_receipt;            /* the range and `every` go by `received`, and not by `time` */
    const struct zone *zone;    /* in which days begin */
    bool keeps_origins;         /* the table is for drill_append_row too */
    size_t most_rows;           /* or 0 for all */
    bool empty_rows_must_fit;   /* omit empty `every` rows if they would exceed `most_rows` */
    size_t most_bytes;          /* for the groups; each core takes a few MiB more */
};

/* Fails if the statement cannot be asked in this scope, as `patterns new` cannot with no start. */
bool answer_check(const struct statement *statement, const struct answer_scope *scope,
                  struct error *error);

/* The records in the scope's range that pass the statement's filter, whole and newest first. */
struct query answer_query(const struct statement *statement, const struct answer_scope *scope);

/* Appends a note if the scope's range reaches `behind_since`, the time of receipt from which the
 * sink lacks records. That is NEVER for a sink that keeps up. */
void answer_describe_lag(const struct answer_scope *scope, const char *sink, int64_t behind_since,
                         struct buffer *out);

/* Fills a zeroed table, which borrows from the statement and is to be freed in any case. Fails with
 * EINVAL if answer_check does. What the search could not read or decide
 * is the caller's to report, and the table's notes say the rest. */
bool answer_rows(struct search *search, const struct statement *statement,
                 const struct answer_scope *scope, struct table *table, struct error *error);
