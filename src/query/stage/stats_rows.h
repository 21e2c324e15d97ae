/* Makes the rows of `stats` from its groups. Without intervals they are in the order of the first
 * function, the largest first. With them they are in order of time, and the empty ones are there.
 */
#pragma once

#include "query/stage/stage.h"

void stats_rows_fill(const struct row_stage *stage, const struct answer_scope *scope,
                     struct grouping *grouping, struct table *table);
