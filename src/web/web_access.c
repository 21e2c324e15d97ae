#include "web/web_access.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/memory.h"

#define ADVICE "run `logpond web` on the server"

enum { COOKIE_SECONDS = 30 * 24 * 60 * 60 };

static struct slice look_up(const struct web_request *request, enum MHD_ValueKind kind,
                            const char *name)
{
    return slice_from_text(MHD_lookup_connection_value(request->connection, kind, name));
}

static struct slice bearer_of(const struct web_request *request)
{
    struct slice credentials = look_up(request, MHD_HEADER_KIND, "Authorization");
    return slice_is_keyword(slice_next_item(&credentials), "bearer") ? slice_trim(credentials)
                                                                     : (struct slice){0};
}

static void append_encoded(struct buffer *url, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; at && *at; at++)
        buffer_printf(url, isalnum(*at) || strchr("-._~", *at) ? "%c" : "%%%02X", *at);
}

static enum MHD_Result keep_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                      const char *value)
{
    (void)kind;
    struct buffer *query = context;
    if (!slice_is_keyword(slice_from_text(name), "token")) {
        buffer_append_byte(query, query->length ? '&' : '?');
        append_encoded(query, name);
        buffer_append_byte(query, '=');
        append_encoded(query, value);
    }
    return MHD_YES;
}

static void trade_token_for_cookie(struct web_request *request)
{
    struct buffer query = {0};
    MHD_get_connection_values(request->connection, MHD_GET_ARGUMENT_KIND, keep_parameter, &query);
    /* The location is relative and the cookie has no Path, so that both work under a proxy's
     * prefix. SameSite=Lax lets a link from a chat or a ticket work, and is safe since no request
     * changes anything. */
    char *location = memory_printf("./%s", buffer_text(&query));
    char *cookie =
        memory_printf("%s=%s; Max-Age=%d; HttpOnly; SameSite=Lax%s", request->token->cookie_name,
                      request->token->text, COOKIE_SECONDS, request->is_secure ? "; Secure" : "");
    struct MHD_Response *response =
        memory_checked(MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT));
    MHD_add_response_header(response, "Location", location);
    MHD_add_response_header(response, "Set-Cookie", cookie);
    web_request_respond(request, MHD_HTTP_SEE_OTHER, WEB_TEXT, response);
    free(cookie);
    free(location);
    buffer_free(&query);
}

bool web_access_admit(struct web_request *request, const char *path)
{
    const struct web_token *token = request->token;
    struct slice in_query = look_up(request, MHD_GET_ARGUMENT_KIND, "token");
    bool has_token =
        web_token_matches(token, in_query) || web_token_matches(token, bearer_of(request)) ||
        web_token_matches(token, look_up(request, MHD_COOKIE_KIND, token->cookie_name));
    bool is_page = strcmp(path, "/") == 0;
    if (has_token && !(is_page && in_query.length))
        return true;
    if (has_token) {
        trade_token_for_cookie(request);
    } else if (is_page) {
        struct buffer body = {0};
        buffer_append(&body, SLICE("These logs are private, and the token is missing or wrong.\n"
                                   "To get an address that opens them, " ADVICE ".\n"));
        web_request_reply(request, MHD_HTTP_UNAUTHORIZED, WEB_TEXT, &body);
    } else {
        web_request_refuse(request, WEB_NO_TOKEN, "the token is missing or wrong; " ADVICE);
    }
    return false;
}
