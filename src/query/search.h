/* Finds stored records in any source, with the same answers as filter_judge. A search does not see
 * what is stored after its start, and may miss what retention deletes meanwhile. */
#pragma once

#include <stdatomic.h>

#include "query/id_list.h"
#include "query/source.h"

/* An open source. One thread at a time may use it, any number may be open, and all calls block. */
struct search;

/* Fails with ENOENT if the sink has not made its store yet. */
struct search *search_open(struct source_address address, struct error *error);

/* Accepts NULL. */
void search_close(struct search *search);

/* From now on calls fail with ECANCELED once any thread has set `*cancelled`, which may be NULL. */
void search_watch_cancellation(struct search *search, const atomic_bool *cancelled);

/* Calls fail with ETIMEDOUT once so long has passed from now. It may be NEVER, as it is at first.
 * The search stays usable after either failure. */
void search_set_timeout(struct search *search, int64_t timeout);

/* Borrows the record, and returns whether to go on. It may be called within a transaction, so it
 * must not block or start another query on the search. */
typedef bool search_visitor(void *context, const struct record *record);

/* Visits the matches, in the query's order. */
bool search_each(struct search *search, const struct query *query, search_visitor *visit,
                 void *context, struct error *error);

/* Adds the matches to the summary. After a timeout it holds those that came first. */
bool search_count(struct search *search, const struct query *query, struct summary *summary,
                  struct error *error);

/* Adds the ids of the first `limit` matches. Says whether there are more, unless `more` is NULL. */
bool search_collect(struct search *search, const struct query *query, size_t limit,
                    struct id_list *list, bool *more, struct error *error);

/* Is called between transactions, so it may block, as on a slow reader. */
typedef bool search_flusher(void *context, struct error *error);

/* Visits the listed records in turn, and skips those that are gone. It does so in parts, and calls
 * `flush`, which may be NULL, after each. A visitor that returns false ends only the part. */
bool search_fetch(struct search *search, const struct id_list *list, search_visitor *visit,
                  search_flusher *flush, void *context, struct error *error);

/* How far the latest query has come. During a visit, that is the record in hand. */
struct search_progress {
    struct page_token token; /* for query_resume */
    int64_t received;        /* of the last record tested, matching or not; INT64_MAX if none was */
};

struct search_progress search_progress(const struct search *search);

/* How many records all its queries have left out as FILTER_UNDECIDED. */
uint64_t search_undecided(const struct search *search);
