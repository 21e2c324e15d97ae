/* What the requests for stored records share: which source, which records, and for how long. */
#pragma once

#include "query/search.h"
#include "web/web_job.h"

struct web_query {
    const struct source_type *source_type;
    char *location;
    struct filter *filter;
    struct query records;
    int64_t now;
    int64_t timeout; /* may be set to NEVER */

    struct web_job *job; /* these two are set while it runs */
    struct search *search;
    struct buffer out;
};

/* On the reactor, fills in a zeroed query, or answers the request. Release it either way. */
bool web_query_read(struct web_query *query, struct web_request *request);
void web_query_release(struct web_query *query);

/* Writes the answer to `out`, and may send parts of it as it goes. */
typedef bool web_query_body(struct web_query *query, struct error *error);

/* On the job's thread: opens the source, runs `body` within the limits, and sends the rest. */
bool web_query_run(struct web_query *query, struct web_job *job, web_query_body *body,
                   struct error *error);

/* Adds the member "undecided" to the answer, if the filter could not decide on some records. */
void web_query_write_undecided(struct web_query *query);

/* Adds the member "next" to the answer. It is null for PLACE_END. */
void web_query_write_next(struct web_query *query, struct place place);
