#include "web/web_request.h"

#include "base/memory.h"
#include "record/format/json_writer.h"

static const struct {
    const char *name;
    const char *value;
} common_headers[] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'self'; frame-ancestors 'none'; "
     "require-trusted-types-for 'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"X-Frame-Options", "DENY"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
};

static const struct {
    unsigned status;
    const char *code;
} refusals[] = {
    [WEB_BAD_PARAMETER] = {MHD_HTTP_BAD_REQUEST, "bad-parameter"},
    [WEB_NO_TOKEN] = {MHD_HTTP_UNAUTHORIZED, "no-token"},
    [WEB_NO_DATABASE] = {MHD_HTTP_NOT_FOUND, "no-database"},
    [WEB_NOT_FOUND] = {MHD_HTTP_NOT_FOUND, "not-found"},
    [WEB_NOT_ALLOWED] = {MHD_HTTP_METHOD_NOT_ALLOWED, "not-allowed"},
    [WEB_FAILED] = {MHD_HTTP_INTERNAL_SERVER_ERROR, "failed"},
    [WEB_BUSY] = {MHD_HTTP_SERVICE_UNAVAILABLE, "busy"},
};

const char *web_request_parameter(const struct web_request *request, const char *name)
{
    const char *value =
        MHD_lookup_connection_value(request->connection, MHD_GET_ARGUMENT_KIND, name);
    return slice_trim(slice_from_text(value)).length ? value : NULL;
}

void web_request_respond(struct web_request *request, unsigned status, const char *content_type,
                         struct MHD_Response *response)
{
    memory_checked(response);
    MHD_add_response_header(response, "Content-Type", content_type);
    for (size_t i = 0; i < COUNT_OF(common_headers); i++)
        MHD_add_response_header(response, common_headers[i].name, common_headers[i].value);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer realm=\"logpond\"");
    if (status == MHD_HTTP_METHOD_NOT_ALLOWED)
        MHD_add_response_header(response, "Allow", "GET, HEAD");
    request->is_broken = MHD_queue_response(request->connection, status, response) != MHD_YES;
    MHD_destroy_response(response);
}

void web_request_reply(struct web_request *request, unsigned status, const char *content_type,
                       struct buffer *body)
{
    web_request_respond(
        request, status, content_type,
        MHD_create_response_from_buffer(body->length, body->data, MHD_RESPMEM_MUST_FREE));
    *body = (struct buffer){0};
}

static bool refuse(struct web_request *request, enum web_refusal refusal, const char *parameter,
                   size_t column, const char *text)
{
    struct buffer body = {0};
    json_open(&body, NULL, '{');
    json_string(&body, "error", slice_from_text(text));
    json_string(&body, "code", slice_from_text(refusals[refusal].code));
    if (parameter)
        json_string(&body, "parameter", slice_from_text(parameter));
    if (column)
        json_number(&body, "column", column);
    buffer_append(&body, SLICE("}\n"));
    web_request_reply(request, refusals[refusal].status, WEB_JSON, &body);
    return false;
}

bool web_request_refuse(struct web_request *request, enum web_refusal refusal, const char *text)
{
    return refuse(request, refusal, NULL, 0, text);
}

bool web_request_blame(struct web_request *request, const char *parameter, size_t column,
                       const char *text)
{
    return refuse(request, WEB_BAD_PARAMETER, parameter, column, text);
}
