#include "web/web_records.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/format/format_json.h"
#include "sink/sqlite/sqlite_ids.h"
#include "status/json_writer.h"
#include "web/web_parameters.h"
#include "web/web_query.h"

enum { DEFAULT_LIMIT = 100, MOST_RECORDS = 1000, DEFAULT_REACH = 10, LONGEST_REACH = 500 };

/* A page ends at this size, and a longer answer is sent in parts of it. */
#define PART_SIZE (2 * MIB)

struct listing {
    struct web_query query;
    web_query_body *body;
    int64_t limit; /* for a context, the reach */
    int64_t id;    /* in the middle of a context */

    int64_t count;
    int64_t last_id;
    bool has_more;
    struct time_text time;
    struct time_text received;
};

static bool has_room(const struct listing *listing)
{
    return listing->query.out.length < PART_SIZE;
}

static bool add_element(void *context, const struct record *record)
{
    struct listing *listing = context;
    struct buffer *out = &listing->query.out;
    buffer_printf(out, "%s{\"id\":%" PRIu64, listing->count++ ? "," : "", record->position);
    size_t start = out->length;
    format_json_record(record, &listing->time, &listing->received, out);
    out->data[start] = ','; /* in place of its brace */
    listing->last_id = (int64_t)record->position;
    return has_room(listing);
}

static bool add_to_page(void *context, const struct record *record)
{
    struct listing *listing = context;
    listing->has_more = listing->count == listing->limit || !has_room(listing);
    if (!listing->has_more)
        add_element(listing, record);
    return !listing->has_more;
}

static bool write_page(struct web_query *query, struct web_job *job, struct error *error)
{
    (void)job;
    struct listing *listing = CONTAINER_OF(query, struct listing, query);
    struct buffer *out = &query->out;
    bool partial = false;
    buffer_append(out, SLICE("{\"records\":["));
    if (!web_query_each(query, add_to_page, listing, &partial, error))
        return false;
    json_close(out, ']');
    if (partial)
        json_number(out, "next", (uint64_t)sqlite_search_progress(query->search).id);
    else if (listing->has_more)
        json_number(out, "next", (uint64_t)listing->last_id);
    else
        json_null(out, "next");
    json_boolean(out, "partial", partial);
    web_query_tell_undecided(query);
    buffer_append(out, SLICE("}\n"));
    return true;
}

static bool choose_context(struct listing *listing, struct sqlite_ids *ids, struct error *error)
{
    struct sqlite_search *search = listing->query.search;
    struct sqlite_query itself = SQLITE_QUERY_ALL;
    itself.after_id = listing->id - 1;
    itself.before_id = listing->id + 1;
    if (!sqlite_ids_add_matches(ids, search, &itself, 1, NULL, error) ||
        !sqlite_ids_add_neighbours(ids, search, listing->id, (size_t)listing->limit, error))
        return false;
    sqlite_ids_sort(ids);
    return true;
}

static bool write_context(struct web_query *query, struct web_job *job, struct error *error)
{
    struct listing *listing = CONTAINER_OF(query, struct listing, query);
    struct sqlite_ids ids = {0};
    bool sound = choose_context(listing, &ids, error);
    /* What is left is bounded, and goes at the client's pace. */
    sqlite_search_limit(query->search, NEVER, web_job_cancellation(job));
    buffer_append(&query->out, SLICE("{\"records\":["));
    for (size_t at = 0, done = 0; sound && at < ids.count; at += done)
        sound = sqlite_search_read(query->search, ids.ids + at, ids.count - at, &done, add_element,
                                   listing, error) &&
                (has_room(listing) || web_job_send(job, &query->out, error));
    buffer_append(&query->out, SLICE("]}\n"));
    sqlite_ids_free(&ids);
    return sound;
}

static bool add_line(void *context, const struct record *record)
{
    struct listing *listing = context;
    format_json_record(record, &listing->time, &listing->received, &listing->query.out);
    buffer_append_byte(&listing->query.out, '\n');
    listing->last_id = (int64_t)record->position;
    return ++listing->count < listing->limit && has_room(listing);
}

static bool end_lines(struct web_query *query)
{
    uint64_t undecided = sqlite_search_undecided(query->search);
    if (undecided)
        buffer_printf(&query->out, "{\"undecided\":%" PRIu64 "}\n", undecided);
    return true;
}

/* One search for each part, so that no transaction waits for the client. */
static bool write_lines(struct web_query *query, struct web_job *job, struct error *error)
{
    struct listing *listing = CONTAINER_OF(query, struct listing, query);
    query->records.oldest_first = true;
    query->records.until = MIN(query->records.until, query->now); /* or it might never end */
    while (sqlite_search_each(query->search, &query->records, add_line, listing, error)) {
        if (has_room(listing) || listing->count == listing->limit)
            return end_lines(query);
        if (!web_job_send(job, &query->out, error))
            return false;
        query->records.after_id = listing->last_id;
    }
    return false;
}

static bool run(void *task, struct web_job *job, struct error *error)
{
    struct listing *listing = task;
    return web_query_run(&listing->query, job, listing->body, error);
}

static void release(void *task)
{
    struct listing *listing = task;
    web_query_release(&listing->query);
    free(listing);
}

static const struct web_job_type query_type = {
    .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};

static const struct web_job_type download_type = {
    .class = WEB_DOWNLOAD,
    .content_type = "application/x-ndjson",
    .disposition = "attachment; filename=\"logpond.jsonl\"",
    .run = run,
    .release = release,
};

static void start(struct web_request *request, const struct web_job_type *type,
                  const struct listing *plan)
{
    struct listing *listing = memory_zeroed(sizeof *listing);
    *listing = *plan;
    if (!web_query_read(&listing->query, request)) {
        release(listing);
        return;
    }
    if (type->class == WEB_DOWNLOAD)
        listing->query.timeout = NEVER;
    web_job_start(request, type, listing);
}

void web_records_list(struct web_request *request)
{
    struct listing plan = {.body = write_page, .limit = DEFAULT_LIMIT};
    if (web_parameters_number(request, "limit", 1, MOST_RECORDS, &plan.limit))
        start(request, &query_type, &plan);
}

void web_records_context(struct web_request *request)
{
    struct listing plan = {.body = write_context, .limit = DEFAULT_REACH};
    if (!web_request_parameter(request, "id"))
        web_request_blame(request, "id", 0, "id is missing; give that of a stored record");
    else if (web_parameters_number(request, "id", 1, INT64_MAX - 1, &plan.id) &&
             web_parameters_number(request, "reach", 0, LONGEST_REACH, &plan.limit))
        start(request, &query_type, &plan);
}

void web_records_download(struct web_request *request)
{
    struct listing plan = {.body = write_lines, .limit = INT64_MAX};
    if (web_parameters_number(request, "limit", 1, INT64_MAX, &plan.limit))
        start(request, &download_type, &plan);
}
