/* Finds records in the SQLite sink's database, with the same answers as filter_judge.
 *
 * It only reads, and works whether or not a server is writing. It reads in transactions of a few
 * milliseconds, so the writer is not held up however long a search takes. A search does not see
 * what is stored after its start, and may miss what retention deletes meanwhile.
 *
 * Records go by their id, which rises in order of arrival and is never used again. A record that is
 * read has it as its `position`, and has no `raw`. For pages of
 * ids, see sqlite_ids.h, and for counts sqlite_summary.h. */
#pragma once

#include <stdatomic.h>

#include "record/filter/filter.h"

/* A connection. One thread at a time may use it; any number of them may be open. All calls block.
 */
struct sqlite_search;

/* Fails with ENOENT if there is no database yet. */
struct sqlite_search *sqlite_search_open(const char *path, struct error *error);
void sqlite_search_close(struct sqlite_search *search);

/* From now on calls fail with ETIMEDOUT once clock_steady() has passed `deadline`, which may be
 * NEVER, and with ECANCELED once any thread has set `*cancel`, which may be NULL. The connection
 * stays good for other searches. */
void sqlite_search_limit(struct sqlite_search *search, int64_t deadline, const atomic_bool *cancel);

/* Start from SQLITE_QUERY_ALL. */
struct sqlite_query {
    const struct filter *filter; /* or NULL */
    struct slice host;           /* if not empty, only this host, in any letter case */
    int64_t since;               /* received at or after this, */
    int64_t until;               /* and before this */
    int64_t after_id;            /* for paging: only ids between these two */
    int64_t before_id;
    bool oldest_first;
};

#define SQLITE_QUERY_ALL                                                                           \
    ((struct sqlite_query){.since = INT64_MIN, .until = INT64_MAX, .before_id = INT64_MAX})

/* Borrows the record, and returns whether to go on. It is called within a transaction, so it must
 * neither block nor use the connection. */
typedef bool sqlite_visitor(void *context, const struct record *record);

/* Visits the matches, newest first unless the query says otherwise. */
bool sqlite_search_each(struct sqlite_search *search, const struct sqlite_query *query,
                        sqlite_visitor *visit, void *context, struct error *error);

/* How far the latest search for the newest first had come when it ran out of time. */
struct sqlite_progress {
    int64_t id;       /* the `before_id` with which to go on */
    int64_t received; /* of the last record looked at, matching or not; INT64_MAX if none was */
};

struct sqlite_progress sqlite_search_progress(const struct sqlite_search *search);

/* Visits the records with these ids in turn, and passes over those that are gone. It stops early
 * when the visitor says so or the transaction has lasted long enough: `done` is how many ids it
 * has dealt with, which is at least one if there are any. */
bool sqlite_search_read(struct sqlite_search *search, const int64_t *ids, size_t count,
                        size_t *done, sqlite_visitor *visit, void *context, struct error *error);

/* How many records this connection's searches have left out as FILTER_UNDECIDED. */
uint64_t sqlite_search_undecided(const struct sqlite_search *search);
