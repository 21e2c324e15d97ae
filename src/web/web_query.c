#include "web/web_query.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"
#include "query/drill_down.h"
#include "query/left_out.h"
#include "record/format/json_writer.h"
#include "web/web_parameters.h"

#define DEFAULT_TIMEOUT (5 * SECOND)
#define LONGEST_TIMEOUT (30 * SECOND)
/* The least time allowed for finding what a range leaves out, even if the answer has used up the
 * timeout. */
#define SHORTEST_LOOK (250 * MILLISECOND)
#define MEMORY_FOR_GROUPS (8 * MIB)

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
    answer_describe_lag(&query->scope, address.sink,
                        sources->behind_since(sources->context, address.sink), &query->lag);
    return true;
}

/* Returns the optional third part of an `upto` token, or 0. It is the highest id to include, and
 * applies to later pages too. */
static int64_t last_id_of(const char *token)
{
    const char *last = token ? strrchr(token, '_') : NULL;
    return last && last != strchr(token, '_') ? strtoll(last + 1, NULL, 10) : 0;
}

/* A token is a place, written as "STAMP_ID". It may also be the id of a record alone. */
static bool read_token(struct web_query *query, struct web_request *request)
{
    query->is_first_page = !web_request_parameter(request, "before");
    const char *name = query->is_first_page ? "upto" : "before";
    const char *text = web_request_parameter(request, name);
    if (!text)
        return true;
    if (!strchr(text, '_')) {
        bool done = web_parameters_number(request, name, 0, INT64_MAX, &query->before_id);
        query->records.before = (struct place){0, query->before_id};
        return done;
    }
    char *end = NULL;
    errno = 0;
    struct place *place = &query->records.before;
    place->stamp = strtoll(text, &end, 10);
    bool has_both = end != text && end[0] == '_' && end[1] != '\0';
    if (has_both)
        place->id = strtoll(end + 1, &end, 10);
    if (has_both && query->is_first_page && *end == '_' && strtoll(end + 1, &end, 10) <= 0)
        has_both = false;
    return (has_both && *end == '\0' && errno == 0) ||
           web_request_blame(request, name, 0,
                             query->is_first_page
                                 ? "upto is no token; give the one from /api/range"
                                 : "before is no token; give the \"next\" of an answer, or an id");
}

/* Parses the query without its row stages. They must be cut from the text, since an `extract`
 * before them gives only the fields that they need. */
static struct statement *parse_without_rows(const char *text, size_t *column, struct error *error)
{
    struct statement *statement = statement_parse(text, column, error);
    if (!statement || !statement_makes_rows(statement))
        return statement;
    statement_free(statement);
    struct buffer shorter = {0};
    drill_append_query(text, NULL, NULL, 0, &shorter);
    statement = statement_parse(buffer_text(&shorter), column, error);
    buffer_free(&shorter);
    return statement;
}

bool web_query_read(struct web_query *query, struct web_request *request)
{
    struct answer_scope *scope = &query->scope;
    *scope = (struct answer_scope){
        .range = TIME_RANGE_ALL, .zone = zone_local(), .most_bytes = MEMORY_FOR_GROUPS};
    query->now = clock_wall();
    query->timeout = DEFAULT_TIMEOUT;
    if (!web_parameters_statement(request,
                                  query->ignores_rows ? parse_without_rows : statement_parse,
                                  &query->statement) ||
        !web_parameters_zone(request, &scope->zone) ||
        !web_parameters_time(request, "since", scope->zone, query->now, &scope->range.since) ||
        !web_parameters_time(request, "until", scope->zone, query->now, &scope->range.until) ||
        !web_parameters_either(request, "by", "time", "received", &scope->by_receipt) ||
        !web_parameters_duration(request, "timeout", LONGEST_TIMEOUT, &query->timeout))
        return false;
    if (scope->range.since >= scope->range.until)
        return web_request_blame(request, "since", 0,
                                 "since is not before until; swap them, or give their dates");
    scope->last_id = last_id_of(web_request_parameter(request, "upto"));
    query->records = answer_query(query->statement, scope);
    scope->before = &query->records.before;
    query->refiner = stage_runners_init(&query->runners, query->statement);
    return read_token(query, request) && find_source(query, request);
}

void web_query_release(struct web_query *query)
{
    buffer_free(&query->out);
    buffer_free(&query->notes);
    buffer_free(&query->lag);
    stage_runners_free(&query->runners);
    statement_free(query->statement);
    free(query->location);
}

bool web_query_run(struct web_query *query, struct web_job *job, web_query_body *body,
                   struct error *error)
{
    query->search = search_open(
        (struct source_address){.type = query->source_type, .location = query->location}, error);
    if (!query->search)
        return false;
    search_run_in_background(query->search);
    search_watch_cancellation(query->search, web_job_cancellation(job));
    search_set_timeout(query->search, query->timeout);
    query->started = clock_steady();
    query->job = job;
    bool done = (!query->before_id ||
                 search_find(query->search, query->before_id, &query->records.before, error)) &&
                body(query, error);
    search_close(query->search);
    query->search = NULL;
    return done && web_job_send(job, &query->out, error);
}

bool web_query_send_part(struct web_query *query)
{
    return query->out.length < WEB_PART_SIZE ||
           web_job_send(query->job, &query->out, &(struct error){0});
}

/* Where the ids alone give the order, a token is a number, which some programs count on. */
void web_query_write_next(struct web_query *query, const struct place *place)
{
    if (!place)
        json_null(&query->out, "next");
    else if (place->stamp == 0 && place->id > 0)
        json_number(&query->out, "next", (uint64_t)place->id);
    else
        buffer_printf(&query->out, ",\"next\":\"%" PRId64 "_%" PRId64 "\"", place->stamp,
                      place->id);
}

void web_query_note(struct web_query *query, const char *kind, struct slice text)
{
    json_open(&query->notes, NULL, '{');
    json_string(&query->notes, "kind", slice_from_text(kind));
    json_string(&query->notes, "text", text);
    json_close(&query->notes, '}');
}

bool web_query_note_left_out(struct web_query *query, struct error *error)
{
    if (!query->is_first_page)
        return true;
    struct buffer note = {0};
    int64_t left = query->timeout - (clock_steady() - query->started);
    search_set_timeout(query->search, MAX(left, SHORTEST_LOOK));
    bool is_unknown = false;
    bool done = left_out_describe(query->search, &query->records, query->statement, &note,
                                  &is_unknown, error);
    if (is_unknown)
        web_query_note(query, "range-unchecked",
                       SLICE("there was no time to check for records that were received in this "
                             "range but are dated outside it"));
    if (note.length)
        web_query_note(query, "outside-range", buffer_slice(&note));
    buffer_free(&note);
    return done;
}

void web_query_end_answer(struct web_query *query, uint64_t undecided)
{
    struct buffer *out = &query->out;
    struct error damage;
    if (search_describe_damage(query->search, &damage))
        web_query_note(query, "damage", slice_from_text(damage.text));
    if (query->lag.length)
        web_query_note(query, "behind", buffer_slice(&query->lag));
    if (undecided)
        json_number(out, "undecided", undecided);
    if (query->notes.length) {
        json_open(out, "notes", '[');
        buffer_append(out, buffer_slice(&query->notes));
        json_close(out, ']');
    }
    buffer_append(out, SLICE("}\n"));
}
