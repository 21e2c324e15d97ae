#include "web/web_records.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "query/context.h"
#include "record/format/format_json.h"
#include "record/format/json_writer.h"
#include "web/web_parameters.h"
#include "web/web_query.h"

enum { DEFAULT_LIMIT = 100, MOST_RECORDS = 1000, DEFAULT_REACH = 10, LONGEST_REACH = 500 };

/* A page ends early at this size. */
#define LARGEST_PAGE (2 * MIB)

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
    listing->has_more =
        listing->count == listing->limit || listing->query.out.length >= LARGEST_PAGE;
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
    struct search_visitor visitor = {add_to_page, listing, (uint64_t)listing->limit + 1,
                                     query->refiner};
    bool partial = !search_each(query->search, &query->records, &visitor, error);
    if (partial && error->code != ETIMEDOUT)
        return false;
    json_close(out, ']');
    struct place next = partial ? search_reached(query->search) : listing->last;
    web_query_write_next(query, partial || listing->has_more ? &next : NULL);
    json_boolean(out, "partial", partial);
    struct error note;
    if (query->is_first_page && !partial && statement_explain_emptiness(query->statement, &note))
        web_query_note(query, "remark", slice_from_text(note.text));
    if (!web_query_note_left_out(query, error))
        return false;
    web_query_end_answer(query, search_gaps(query->search)->undecided);
    return true;
}

static bool add_to_context(void *context, const struct record *record, bool is_match)
{
    (void)is_match;
    struct listing *listing = context;
    /* The rest of the work is bounded, and goes at the client's pace. */
    search_set_timeout(listing->query.search, NEVER);
    add_element(listing, record);
    return web_query_send_part(&listing->query);
}

static bool write_context(struct web_query *query, struct error *error)
{
    struct listing *listing = CONTAINER_OF(query, struct listing, query);
    struct place place = PLACE_END;
    if (!search_find(query->search, listing->id, &place, error))
        return false;
    struct query centre = query_at(place);
    struct context_request request = {1, NULL, (uint64_t)listing->limit, add_to_context, listing};
    buffer_append(&query->out, SLICE("{\"records\":["));
    bool done = context_visit(query->search, &centre, &request, &(bool){false}, error);
    json_close(&query->out, ']');
    web_query_end_answer(query, 0);
    return done;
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

static bool gives_records(const struct web_query *query, struct web_request *request)
{
    return !statement_makes_rows(query->statement) ||
           web_request_blame(request, "filter", 0,
                             "the query gives rows, and no records; ask /api/rows");
}

static void start(struct web_request *request, const struct listing *plan)
{
    static const struct web_job_type type = {
        .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};
    struct listing *listing = memory_zeroed(sizeof *listing);
    *listing = *plan;
    if (web_query_read(&listing->query, request) && gives_records(&listing->query, request))
        web_job_start(request, &type, listing);
    else
        release(listing);
}

void web_records_list(struct web_request *request)
{
    struct listing plan = {.body = write_page, .limit = DEFAULT_LIMIT};
    if (web_parameters_number(request, "limit", 1, MOST_RECORDS, &plan.limit))
        start(request, &plan);
}

void web_records_context(struct web_request *request)
{
    struct listing plan = {.body = write_context, .limit = DEFAULT_REACH};
    if (!web_request_parameter(request, "id"))
        web_request_blame(request, "id", 0, "id is missing; give that of a stored record");
    else if (web_parameters_number(request, "id", 1, INT64_MAX - 1, &plan.id) &&
             web_parameters_number(request, "reach", 0, LONGEST_REACH, &plan.limit))
        start(request, &plan);
}
