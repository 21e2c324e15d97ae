/* What the requests for stored records share: which database, which records, and for how long. */
#pragma once

#include "sink/sqlite/sqlite_search.h"
#include "web/web_job.h"

struct web_query {
    char *path;
    struct filter *filter;
    struct sqlite_query records;
    int64_t now;
    int64_t timeout; /* may be set to NEVER */

    struct sqlite_search *search; /* while it runs */
    struct buffer out;
};

/* On the reactor, fills in a zeroed query, or answers the request. Release it either way. */
bool web_query_read(struct web_query *query, struct web_request *request);
void web_query_release(struct web_query *query);

/* Writes the answer to `out`, and may send parts of it as it goes. */
typedef bool web_query_body(struct web_query *query, struct web_job *job, struct error *error);

/* On the job's thread: opens the database, runs `body` within the limits, and sends the rest. */
bool web_query_run(struct web_query *query, struct web_job *job, web_query_body *body,
                   struct error *error);

/* Adds the member "undecided" to the answer, if the filter could not decide on some records. */
void web_query_tell_undecided(struct web_query *query);

/* Visits the matches. Running out of time is no failure, and sets `partial`. */
bool web_query_each(struct web_query *query, sqlite_visitor *visit, void *context, bool *partial,
                    struct error *error);
