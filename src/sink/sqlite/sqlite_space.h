/* The disk space of the SQLite sink: shares `keep-size` out, keeps the write-ahead log short, and
 * sees to it that a full disk leaves room to delete. Every transaction goes through here. */
#pragma once

#include "sink/retention/retention.h"
#include "sink/sink.h"
#include "sink/sqlite/sqlite_call.h"

/* The least keep-size. */
#define SQLITE_SPACE_SMALLEST (256 * KIB)

struct sqlite_budget {
    int64_t age;  /* `keep`, or 0 */
    int64_t file; /* the most bytes for the main file, or 0 */
    int64_t used; /* the most bytes of pages in use, which leaves room for a transaction */
    int64_t log;

    /* A transaction, block or volume ends once it has this many bytes of records. */
    int64_t transaction;
    int64_t block;
    int64_t volume;
    int64_t volume_age;
};

struct sqlite_space {
    sqlite3 *db;
    struct sqlite_budget budget;
    int64_t page_size;
    bool disk_may_be_full; /* if set, work in the smallest steps */
    bool must_shrink;      /* pages were given up, which only a checkpoint takes off the file */

    /* The rest is private. */
    struct sink_link *link;
    int64_t log_size;
    int64_t wait_at; /* the log's size from which it is worth waiting for readers */
};

/* The space must stay where it is for as long as `db` is open. */
bool sqlite_space_init(struct sqlite_space *space, sqlite3 *db, const struct sink_setup *setup,
                       struct retention retention, struct error *error);

bool sqlite_space_begin(struct sqlite_space *space, struct error *error);
bool sqlite_space_commit(struct sqlite_space *space, struct error *error);

/* Moves the log into the main file, unless a reader is in the way for long. */
bool sqlite_space_checkpoint(struct sqlite_space *space, struct error *error);

/* Call this after a failure, before the database is closed. Returns false. */
bool sqlite_space_fail(struct sqlite_space *space, const struct error *error);
