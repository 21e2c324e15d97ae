#include "web/web_routes.h"

#include "alert/condition.h"
#include "base/memory.h"
#include "record/format/json_writer.h"
#include "web/web_access.h"
#include "web/web_download.h"
#include "web/web_fields.h"
#include "web/web_live.h"
#include "web/web_page.h"
#include "web/web_parameters.h"
#include "web/web_range.h"
#include "web/web_records.h"
#include "web/web_rows.h"
#include "web/web_summary.h"

static void reply_with_status(struct web_request *request, const char *content_type,
                              void (*write)(const struct status *status, struct buffer *out))
{
    struct status status = {0};
    struct buffer body = {0};
    request->sources->survey(request->sources->context, &status);
    write(&status, &body);
    status_release(&status);
    web_request_reply(request, MHD_HTTP_OK, content_type, &body);
}

static void show_status(struct web_request *request)
{
    reply_with_status(request, WEB_JSON, status_write_json);
}

static void show_metrics(struct web_request *request)
{
    reply_with_status(request, "text/plain; version=0.0.4; charset=utf-8", status_write_metrics);
}

/* The answer gives no cause, since this path needs no token and an error's text may name a host. */
static void show_health(struct web_request *request)
{
    struct status status = {0};
    request->sources->survey(request->sources->context, &status);
    bool healthy = status_is_healthy(&status);
    status_release(&status);
    struct buffer body = {0};
    buffer_append(&body, healthy ? SLICE("ok\n") : SLICE("not healthy; run `logpond status`\n"));
    web_request_reply(request, healthy ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, WEB_TEXT,
                      &body);
}

/* Whether an alert with this query, which must be valid, can have this `when`. */
static bool check_when(const char *query, const char *when, struct error *error)
{
    struct statement *statement = statement_parse(query, NULL, error);
    if (statement_makes_rows(statement)) {
        statement_free(statement);
        return error_set(error, "an alert's query makes no rows; leave out that stage");
    }
    struct condition *condition = condition_new(statement, when, 0, error);
    bool is_sound = condition != NULL;
    condition_free(condition);
    return is_sound;
}

static void check_filter(struct web_request *request)
{
    const char *text = web_request_parameter(request, "filter");
    const char *when = web_request_parameter(request, "when");
    struct error error;
    size_t column = 0;
    struct statement *statement = statement_parse(text, &column, &error);
    bool is_sound = statement && (!when || check_when(text, when, &error));
    struct buffer body = {0};
    json_open(&body, NULL, '{');
    json_boolean(&body, "ok", is_sound);
    if (!is_sound) {
        json_string(&body, "error", slice_from_text(error.text));
        if (!statement)
            json_number(&body, "column", column);
    } else if (statement_makes_rows(statement)) {
        json_boolean(&body, "rows", true);
    }
    statement_free(statement);
    buffer_append(&body, SLICE("}\n"));
    web_request_reply(request, MHD_HTTP_OK, WEB_JSON, &body);
}

static const struct route {
    const char *path;
    void (*answer)(struct web_request *request);
    bool is_public;
} routes[] = {
    {"/metrics", show_metrics, true},
    {"/healthz", show_health, true},
    {"/api/status", show_status, false},
    {"/api/check", check_filter, false},
    {"/api/range", web_range_answer, false},
    {"/api/records", web_records_list, false},
    {"/api/context", web_records_context, false},
    {"/api/download", web_download_answer, false},
    {"/api/rows", web_rows_answer, false},
    {"/api/summary", web_summary_answer, false},
    {"/api/fields", web_fields_answer, false},
    {"/api/words", web_fields_list_words, false},
    {"/api/live", web_live_answer, false},
};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(path, routes[i].path) == 0)
            return &routes[i];
    }
    return NULL;
}

void web_routes_answer(struct web_request *request, const char *path)
{
    const struct route *route = find_route(path);
    if (route && route->is_public) {
        route->answer(request);
    } else if (!web_access_admit(request, path)) {
        return;
    } else if (route) {
        if (web_parameters_are_known(request))
            route->answer(request);
    } else if (!web_page_answer(request, path)) {
        web_request_refuse(request, WEB_NOT_FOUND, "there is no such path; the page is at /");
    }
}
