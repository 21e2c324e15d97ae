#include "web/web_range.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "record/format/json_writer.h"
#include "web/web_query.h"

static bool take_end(void *context, const struct record *record, struct place place)
{
    (void)record;
    *(struct place *)context = place_next(place);
    return true;
}

static bool write_range(struct web_query *query, struct error *error)
{
    struct query newest = QUERY_ALL;
    newest.fields = QUERY_PLACE;
    struct place end = {0, 0};
    if (!search_each(query->search, &newest, &(struct search_visitor){take_end, &end, 1, NULL},
                     error))
        return false;
    int64_t last_id = 0;
    if (!search_find_last_id(query->search, &last_id, error))
        return false;
    struct buffer *out = &query->out;
    json_open(out, NULL, '{');
    if (query->scope.range.since != INT64_MIN)
        json_time(out, "since", query->scope.range.since);
    if (query->scope.range.until != INT64_MAX)
        json_time(out, "until", query->scope.range.until);
    /* Include `last_id` only if it covers the newest record. A copied database may have ids beyond
     * its own counter. */
    char *token =
        last_id && last_id >= end.id - 1
            ? memory_printf("%" PRId64 "_%" PRId64 "_%" PRId64, end.stamp, end.id, last_id)
            : memory_printf("%" PRId64 "_%" PRId64, end.stamp, end.id);
    /* With damage there is no `upto`, since one that lay before the damage would keep later answers
     * from reporting it. */
    if (!search_gaps(query->search)->damaged_parts)
        json_string(out, "upto", slice_from_text(token));
    free(token);
    web_query_end_answer(query, 0);
    return true;
}

static bool run(void *task, struct web_job *job, struct error *error)
{
    return web_query_run(task, job, write_range, error);
}

static void release(void *task)
{
    web_query_release(task);
    free(task);
}

void web_range_answer(struct web_request *request)
{
    static const struct web_job_type type = {
        .class = WEB_QUERY, .content_type = WEB_JSON, .run = run, .release = release};
    struct web_query *query = memory_zeroed(sizeof *query);
    if (web_query_read(query, request))
        web_job_start(request, &type, query);
    else
        release(query);
}
