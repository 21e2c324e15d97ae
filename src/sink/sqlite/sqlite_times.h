/* The values of `time` in a block, as a few ranges. With only one, a single device with a wrong
 * clock would make every block span years. A zeroed struct has none. */
#pragma once

#include "query/query.h"
#include "sink/sqlite/sqlite_extent.h"

enum { SQLITE_MOST_TIME_RANGES = 16 };

struct sqlite_times {
    struct time_range ranges[SQLITE_MOST_TIME_RANGES + 1]; /* in order, and apart */
    size_t count;
};

void sqlite_times_add(struct sqlite_times *times, int64_t time);

/* Gives none for a block that has no row in `block_times`. */
bool sqlite_times_load(sqlite3 *db, struct sqlite_extent block, struct sqlite_times *times,
                       struct error *error);
bool sqlite_times_save(sqlite3 *db, struct sqlite_extent block, const struct sqlite_times *times,
                       struct error *error);

/* Whether a block with this value of `ranges` may have a record in the range. */
bool sqlite_times_may_hold(struct slice stored, struct time_range range);
