/* Chooses records to show. Their ids take little memory, and sqlite_search_read gives the rest. */
#pragma once

#include "sink/sqlite/sqlite_search.h"

/* A zeroed struct is an empty list. */
struct sqlite_ids {
    int64_t *ids;
    size_t count;
    size_t capacity;
};

void sqlite_ids_free(struct sqlite_ids *list);

void sqlite_ids_add(struct sqlite_ids *list, int64_t id);

/* Adds the first `limit` matches in the query's order, and says whether there are more, unless
 * `more` is NULL. For the next page, put the last id in the query's `before_id` (or `after_id`). */
bool sqlite_ids_add_matches(struct sqlite_ids *list, struct sqlite_search *search,
                            const struct sqlite_query *query, size_t limit, bool *more,
                            struct error *error);

/* Adds up to `reach` records of the same host from either side of a record, but not itself. Adds
 * none if it is gone. */
bool sqlite_ids_add_neighbours(struct sqlite_ids *list, struct sqlite_search *search, int64_t id,
                               size_t reach, struct error *error);

/* Puts the oldest first, and drops repeats. */
void sqlite_ids_sort(struct sqlite_ids *list);

/* For a sorted list. */
bool sqlite_ids_has(const struct sqlite_ids *list, int64_t id);
