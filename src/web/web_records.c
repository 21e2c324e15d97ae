#include "web/web_records.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/context.h"
#include "record/format/format_json.h"
#include "record/format/json_writer.h"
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
    struct place last; /* the place of the last record in the answer */
    bool has_more;
    struct time_text time;
    struct time_text received;
};

static bool has_room(const struct listing *listing)
{
    return listing->query.out.length < PART_SIZE;
}

static bool send_if_full(struct listing *listing)
{
    return has_room(listing) ||
           web_job_send(listing->query.job, &listing->query.out, &(struct error){0});
}

static void add_element(struct listing *listing, const struct record *record)
{
    struct buffer *out = &listing->query.out;
    buffer_printf(out, "%s{\"id\":%" PRIu64, listing->count++ ? "," : "", record->position);
    size_t start = out->length;
    format_json_record(record, &listing->time, &listing->received, out);
    out->data[start] = ','; /* in place of its brace */
}

static bool add_to_page(void *context, const struct record *record, struct place place)
{
    struct listing *listing = context;
    listing->has_more = listing->count == listing->limit || !has_room(listing);
    if (listing->has_more)
        return false;
    add_element(listing, record);
    listing->last = place;
    return true;
}

static bool write_page(struct web_query *query, struct error *error)
{
    struct listing *listing = CONTAINER_OF(query, struct listing, query);
    struct buffer *out = &query->out;
    buffer_append(out, SLICE("{\"records\":["));
    struct search_visitor visitor = {add_to_page, listing, (uint64_t)listing->limit + 1, NULL};
    bool partial = !search_each(query->search, &query->records, &visitor, error);
    if (partial && error->code != ETIMEDOUT)
        return false;
    json_close(out, ']');
    if (partial)
        web_query_write_next(query, search_reached(query->search));
    else
        web_query_write_next(query, listing->has_more ? listing->last : PLACE_END);
    json_boolean(out, "partial", partial);
    web_query_write_undecided(query);
    buffer_append(out, SLICE("}\n"));
    return true;
}

static bool add_to_context(void *context, const struct record *record, bool is_match)
{
    (void)is_match;
    add_element(context, record);
    return send_if_full(context);
}

static bool write_context(struct web_query *query, struct error *error)
{
    struct listing *listing = CONTAINER_OF(query, struct listing, query);
    struct place place = PLACE_END;
    if (!search_find(query->search, listing->id, &place, error))
        return false;
    struct query centre = QUERY_ALL;
    centre.after = place_previous(place);
    centre.before = place_next(place);
    struct context_request request = {1, NULL, (uint64_t)listing->limit, add_to_context, listing};
    buffer_append(&query->out, SLICE("{\"records\":["));
    bool done = context_visit(query->search, &centre, &request, &(bool){false}, error);
    buffer_append(&query->out, SLICE("]}\n"));
    return done;
}

static bool add_line(void *context, const struct record *record, struct place place)
{
    (void)place;
    struct listing *listing = context;
    format_json_record(record, &listing->time, &listing->received, &listing->query.out);
    buffer_append_byte(&listing->query.out, '\n');
    return send_if_full(listing);
}

static bool write_lines(struct web_query *query, struct error *error)
{
    struct listing *listing = CONTAINER_OF(query, struct listing, query);
    query->records.order = QUERY_OLDEST_FIRST;
    struct search_visitor visitor = {add_line, listing, (uint64_t)listing->limit, NULL};
    if (!search_each(query->search, &query->records, &visitor, error))
        return false;
    uint64_t undecided = search_gaps(query->search)->undecided;
    if (undecided)
        buffer_printf(&query->out, "{\"undecided\":%" PRIu64 "}\n", undecided);
    return true;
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
