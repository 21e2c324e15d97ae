/* Works out what the numbers of a table count, where the query or a field's name says so. */
#pragma once

#include "query/aggregate/groups.h"
#include "query/statement.h"

/* `shape` is the one that the rows were made with. */
void units_find(const struct statement *statement, const struct group_shape *shape,
                struct table *table);
