/* Appends records to the SQLite sink's tables and indexes, within the caller's transaction:
 *
 *     BEGIN, begin, add..., finish, COMMIT
 *
 * After a failure, roll back before the next begin. */
#pragma once

#include "sink/sqlite/sqlite_space.h"

struct sqlite_writer;

/* Borrows `db` and `budget`. */
struct sqlite_writer *sqlite_writer_new(sqlite3 *db, const struct sqlite_budget *budget,
                                        struct error *error);
void sqlite_writer_free(struct sqlite_writer *writer);

bool sqlite_writer_begin(struct sqlite_writer *writer, struct error *error);

/* These two fail with SINK_REFUSED if one of the transaction's records is at fault. */
bool sqlite_writer_add(struct sqlite_writer *writer, const struct record *record,
                       struct error *error);
bool sqlite_writer_finish(struct sqlite_writer *writer, struct error *error);

/* Whether the transaction has all that the budget allows. */
bool sqlite_writer_is_full(const struct sqlite_writer *writer);
