/* Writes the queries that find the records behind a value or a row, whatever bytes those hold. */
#pragma once

#include "query/table/table.h"

/* These spell the parts of a test such as `host = web1`. A key that no query can hold appends
 * nothing and gives false. A value that a filter cannot spell, such as one that is not UTF-8,
 * becomes a glob that passes it and a few like it, and gives false too. */
bool drill_append_name(const struct property *property, struct buffer *out);
bool drill_append_value(const struct property *property, struct slice value, struct buffer *out);
bool drill_append_term(const struct property *property, struct slice value, struct buffer *out);

/* Appends `query`, which must be valid, narrowed to the records that have those values. The stage
 * that makes rows and any after it are dropped. An empty value means an absent one. */
void drill_append_query(const char *query, const struct property *by, const struct slice *values,
                        size_t count, struct buffer *out);

struct statement;

/* The same for a row of the table that `query` gave, but for its interval. The table was asked for
 * with `keeps_origins`. */
void drill_append_row(const char *query, const struct statement *statement,
                      const struct table *table, size_t row, struct buffer *out);
