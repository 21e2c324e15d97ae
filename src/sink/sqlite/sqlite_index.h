/* Fills the volumes' full-text indexes: with new records, and again with those that stay on in a
 * volume from which `keep-size` has taken the rest. All within the caller's transaction. */
#pragma once

#include "record/record.h"
#include "sink/sqlite/sqlite_extent.h"
#include "sink/sqlite/sqlite_space.h"

struct sqlite_index {
    sqlite3 *db;
    struct words *words;
    struct buffer terms;
    sqlite3_stmt *insert; /* compiled when needed */
};

bool sqlite_index_init(struct sqlite_index *index, sqlite3 *db, struct error *error);

/* Accepts a zeroed struct. */
void sqlite_index_free(struct sqlite_index *index);

bool sqlite_index_add(struct sqlite_index *index, int64_t volume, int64_t id,
                      const struct record *record, struct error *error);

/* Call it before adding to another volume, and at the end of a transaction. */
void sqlite_index_leave_volume(struct sqlite_index *index);

/* Whether a record that was received then may go in this volume. */
bool sqlite_index_has_room(const struct sqlite_budget *budget, const struct sqlite_extent *volume,
                           int64_t received);

/* Gives the first block that starts at or after `*from` and is in no volume, if there is one, and
 * moves `*from` up to it, or to NEVER. Only reads. */
bool sqlite_index_find_unindexed(sqlite3 *db, int64_t *from, struct sqlite_extent *block,
                                 struct error *error);

/* Indexes a block from sqlite_index_find_unindexed. It joins the preceding volume if that has
 * room, so that volumes stay few. */
bool sqlite_index_add_block(const struct sqlite_space *space, struct sqlite_extent block,
                            struct error *error);

/* Gives the newest old block that starts before `before`, if there is one. Only reads. */
bool sqlite_index_find_old(sqlite3 *db, int64_t before, struct sqlite_extent *block,
                           struct error *error);

/* Upgrades an old block: adds its row to `block_times`, and the words of its fields to its
 * volume. */
bool sqlite_index_upgrade_block(sqlite3 *db, struct sqlite_extent block, struct error *error);
