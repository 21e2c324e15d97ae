/* A table's rows for programs. Times are in UTC. Nothing here appends a line end. */
#pragma once

#include "query/table/table.h"

/* An object that is keyed by the columns' names. An absent value is null. */
void table_export_json(const struct table *table, size_t row, struct buffer *out);

/* The columns' names, and a row. See record/format/csv.h. */
void table_export_csv_head(const struct table *table, struct buffer *out);
void table_export_csv(const struct table *table, size_t row, struct buffer *out);
