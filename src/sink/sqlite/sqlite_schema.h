/* The tables of the SQLite sink. `application_id` marks a database as logpond's, and
 * `user_version` counts the migrations that it has had.
 *
 * Records are appended to `entries`, which the view `records` makes readable. Two tables describe
 * extents of it by their first and last id, their range of `received` and their size:
 *
 * - `blocks` are short. They stand in for an index on time, whatever the clock has done, and are
 *   the steps in which retention deletes.
 * - `volumes` are long, and each has a full-text index of its own: see sqlite_terms.h. To delete
 *   from such an index costs as much as to add, and makes it larger. So it is dropped whole once
 *   its entries are gone, or made anew once few are left, and until then may name some that are
 *   gone. An entry need not be in a volume.
 *
 * `block_times` does for `time` what `blocks` does for `received`. A block with no row there is
 * *old*: an earlier version wrote it, and its volume lacks the words of its fields. The sink
 * upgrades such blocks one by one, and until then searches read more of them.
 */
#pragma once

#include "sink/sqlite/sqlite_call.h"

enum { SQLITE_FIRST_WITH_BLOCK_TIMES = 3 };

/* Gives the version, which is 0 for an empty database. Fails for another program's database, and
 * with ENOTSUP for one that a newer logpond made. Only reads. */
bool sqlite_schema_check(sqlite3 *db, int *version, struct error *error);

/* Brings a database that passes the check up to date, all or nothing. Close it after a failure. */
bool sqlite_schema_migrate(sqlite3 *db, struct error *error);

/* The name of a volume's full-text table. A volume is identified by its first id. */
struct sqlite_index_name {
    char text[32];
};

struct sqlite_index_name sqlite_schema_index_name(int64_t volume);
bool sqlite_schema_add_index(sqlite3 *db, int64_t volume, struct error *error);

/* Removes the volume and its index, and leaves its entries. */
bool sqlite_schema_drop_volume(sqlite3 *db, int64_t volume, struct error *error);
