/* Translates a query into conditions on the table `records`. They only narrow the search, and what
 * SQL cannot judge as a filter does is left to the filter. */
#pragma once

#include "base/buffer.h"
#include "query/query.h"

/* A statement in the making. A searcher's text goes only in its values. Start from a zeroed one. */
struct pg_statement {
    struct buffer sql;
    char **values; /* its $1, $2 and so on; if there are any, NULL follows them */
    size_t value_count;
    bool follows_index; /* read in the order of an index, whatever the planner would guess */
};

void pg_statement_free(struct pg_statement *statement);

void pg_filter_append_time(struct pg_statement *statement, int64_t time);

/* Appends " AND ..." for each end of the range that is set. */
void pg_filter_append_range(struct pg_statement *statement, const char *column,
                            struct time_range range);

enum pg_rows_wanted {
    PG_POSSIBLE, /* every row that may be of the query's host and pass its filter or be undecided */
    PG_CERTAIN   /* only rows that surely match, and whose columns hold all of their text */
};

/* Appends a condition that is never NULL. Returns whether, for all but rare rows, it is the same
 * whichever rows are `wanted`. */
bool pg_filter_append(struct pg_statement *statement, const struct query *query,
                      enum pg_rows_wanted wanted);
