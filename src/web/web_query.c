#include "web/web_query.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "status/json_writer.h"
#include "web/web_parameters.h"

#define DEFAULT_TIMEOUT (5 * SECOND)
#define LONGEST_TIMEOUT (30 * SECOND)

static bool find_database(struct web_query *query, struct web_request *request)
{
    const struct web_sources *sources = request->sources;
    struct error error;
    const char *path =
        sources->find_database(sources->context, web_request_parameter(request, "sink"), &error);
    if (!path)
        return error.code == ENOENT ? web_request_refuse(request, WEB_NO_DATABASE, error.text)
                                    : web_request_blame(request, "sink", 0, error.text);
    query->path = memory_strdup(path);
    return true;
}

bool web_query_read(struct web_query *query, struct web_request *request)
{
    struct sqlite_query *records = &query->records;
    *records = SQLITE_QUERY_ALL;
    query->now = clock_wall();
    query->timeout = DEFAULT_TIMEOUT;
    if (!web_parameters_filter(request, &query->filter) ||
        !web_parameters_time(request, "since", query->now, &records->since) ||
        !web_parameters_time(request, "until", query->now, &records->until) ||
        !web_parameters_number(request, "before", 0, INT64_MAX, &records->before_id) ||
        !web_parameters_duration(request, "timeout", LONGEST_TIMEOUT, &query->timeout))
        return false;
    records->filter = query->filter;
    if (records->since >= records->until)
        return web_request_blame(request, "since", 0,
                                 "since is not before until; swap them, or give their dates");
    return find_database(query, request);
}

void web_query_release(struct web_query *query)
{
    buffer_free(&query->out);
    filter_free(query->filter);
    free(query->path);
}

bool web_query_run(struct web_query *query, struct web_job *job, web_query_body *body,
                   struct error *error)
{
    query->search = sqlite_search_open(query->path, error);
    if (!query->search)
        return false;
    sqlite_search_limit(query->search,
                        query->timeout == NEVER ? NEVER : clock_steady() + query->timeout,
                        web_job_cancellation(job));
    bool done = body(query, job, error);
    sqlite_search_close(query->search);
    query->search = NULL;
    return done && web_job_send(job, &query->out, error);
}

void web_query_tell_undecided(struct web_query *query)
{
    uint64_t count = sqlite_search_undecided(query->search);
    if (count)
        json_number(&query->out, "undecided", count);
}

bool web_query_each(struct web_query *query, sqlite_visitor *visit, void *context, bool *partial,
                    struct error *error)
{
    bool done = sqlite_search_each(query->search, &query->records, visit, context, error);
    *partial = !done && error->code == ETIMEDOUT;
    return done || *partial;
}
