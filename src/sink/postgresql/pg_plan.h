/* Divides a query of the table `records` into parts, each a range of `received`.
 *
 * Nearly every record is punctual: its `time` is within a minute of its receipt. So a range of
 * `time` is one of `received`, which the partitions and their order serve. The other records have
 * an index on `time` to themselves, and get parts of their own. */
#pragma once

#include "sink/postgresql/pg_reader.h"

/* What the `locator` of a part points to. */
struct pg_part_kind {
    const char *condition; /* SQL that tells its rows from others of the same range */
    /* The rows are few, so sorting them is quicker than skipping the others in the index. */
    bool is_sparse;
};

/* What a plan learnt of the table's size, to be used again. Start from a zeroed one. */
struct pg_plan {
    struct pg_cut *cuts;
    size_t cut_count;
};

void pg_plan_free(struct pg_plan *plan);

bool pg_plan_make(struct pg_plan *plan, struct pg_reader *reader, const struct query *query,
                  struct scan *scan, struct error *error);
