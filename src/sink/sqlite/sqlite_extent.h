/* Blocks and volumes, as sqlite_schema.h describes them, and the entries of a block. */
#pragma once

#include "sink/sqlite/sqlite_call.h"

/* A row of `blocks` or `volumes`. There is none while `bytes` is 0. */
struct sqlite_extent {
    int64_t first;
    int64_t last;
    int64_t earliest;
    int64_t latest;
    int64_t bytes;
};

/* Gives the first row of a query for an extent. The query may have `value` as its parameter. */
bool sqlite_extent_find(sqlite3 *db, const char *sql, int64_t value, struct sqlite_extent *extent,
                        struct error *error);

/* The last volume that starts at or before `id`. It may also end before it. */
bool sqlite_extent_find_volume(sqlite3 *db, int64_t id, struct sqlite_extent *volume,
                               struct error *error);

bool sqlite_extent_save_block(sqlite3 *db, struct sqlite_extent block, struct error *error);
bool sqlite_extent_save_volume(sqlite3 *db, struct sqlite_extent volume, struct error *error);

/* Extends `extent` to cover `next`, which comes after it. */
void sqlite_extent_extend(struct sqlite_extent *extent, struct sqlite_extent next);

/* The parts of a row of `entries` that retention needs. */
struct sqlite_entry {
    int64_t id;
    int64_t received;
    struct slice host;
    int64_t bytes; /* the row's approximate size */
};

typedef bool sqlite_entry_test(void *context, const struct sqlite_entry *entry);

/* Visits the entries with ids from `first` to `last` in order, for as long as they pass. */
bool sqlite_extent_walk(sqlite3 *db, int64_t first, int64_t last, sqlite_entry_test *visit,
                        void *context, struct error *error);

/* Deletes the block's entries that pass the test, then the block and its volume if that empties
 * them. It writes nothing if none passes. */
bool sqlite_extent_thin_block(sqlite3 *db, struct sqlite_extent block, sqlite_entry_test *test,
                              void *context, struct error *error);
