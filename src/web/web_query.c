#include "web/web_query.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/format/json_writer.h"
#include "web/web_parameters.h"

#define DEFAULT_TIMEOUT (5 * SECOND)
#define LONGEST_TIMEOUT (30 * SECOND)

static bool find_source(struct web_query *query, struct web_request *request)
{
    const struct web_sources *sources = request->sources;
    struct error error;
    struct source_address address;
    if (!sources->find_source(sources->context, web_request_parameter(request, "sink"), &address,
                              &error))
        return error.code == ENOENT ? web_request_refuse(request, WEB_NO_DATABASE, error.text)
                                    : web_request_blame(request, "sink", 0, error.text);
    query->source_type = address.type;
    query->location = memory_strdup(address.location);
    return true;
}

bool web_query_read(struct web_query *query, struct web_request *request)
{
    struct query *records = &query->records;
    *records = QUERY_ALL;
    query->now = clock_wall();
    query->timeout = DEFAULT_TIMEOUT;
    if (!web_parameters_filter(request, &query->filter) ||
        !web_parameters_time(request, "since", query->now, &records->time.since) ||
        !web_parameters_time(request, "until", query->now, &records->time.until) ||
        !web_parameters_number(request, "before", 0, INT64_MAX, &records->before.id) ||
        !web_parameters_duration(request, "timeout", LONGEST_TIMEOUT, &query->timeout))
        return false;
    records->filter = query->filter;
    if (web_request_parameter(request, "before"))
        records->before.stamp = 0;
    if (records->time.since >= records->time.until)
        return web_request_blame(request, "since", 0,
                                 "since is not before until; swap them, or give their dates");
    return find_source(query, request);
}

void web_query_release(struct web_query *query)
{
    buffer_free(&query->out);
    filter_free(query->filter);
    free(query->location);
}

bool web_query_run(struct web_query *query, struct web_job *job, web_query_body *body,
                   struct error *error)
{
    query->search =
        search_open((struct source_address){query->source_type, query->location}, error);
    if (!query->search)
        return false;
    search_run_in_background(query->search);
    search_watch_cancellation(query->search, web_job_cancellation(job));
    search_set_timeout(query->search, query->timeout);
    query->job = job;
    bool done = body(query, error);
    search_close(query->search);
    query->search = NULL;
    return done && web_job_send(job, &query->out, error);
}

void web_query_write_undecided(struct web_query *query)
{
    uint64_t count = search_gaps(query->search)->undecided;
    if (count)
        json_number(&query->out, "undecided", count);
}

void web_query_write_next(struct web_query *query, struct place place)
{
    if (place_is_before(place, PLACE_END))
        json_number(&query->out, "next", (uint64_t)place.id);
    else
        json_null(&query->out, "next");
}
