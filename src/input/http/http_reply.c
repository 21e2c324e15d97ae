#include "input/http/http_reply.h"

#include <stdio.h>

#include "base/memory.h"
#include "input/reply_counts.h"

enum { MOST_HEADERS = 8 };

struct headers {
    struct header {
        const char *name;
        const char *value;
    } items[MOST_HEADERS];
    size_t count;
    char seconds[sizeof "4294967295"];
};

static void add_if(struct headers *headers, bool is_wanted, const char *name, const char *value)
{
    if (is_wanted)
        headers->items[headers->count++] = (struct header){name, value};
}

static void list_headers(const struct http_reply *reply, bool is_last, struct headers *headers)
{
    unsigned status = reply->content.status;
    headers->count = 0;
    snprintf(headers->seconds, sizeof headers->seconds, "%u", reply->retry_after);
    add_if(headers, true, "X-Elastic-Product", "Elasticsearch");
    add_if(headers, reply->content.media_type, "Content-Type", reply->content.media_type);
    add_if(headers, reply->content.media_type, "X-Content-Type-Options", "nosniff");
    add_if(headers, reply->retry_after, "Retry-After", headers->seconds);
    /* Some clients send their password only once they are asked for Basic. */
    add_if(headers, status == MHD_HTTP_UNAUTHORIZED, "WWW-Authenticate", "Basic realm=\"logpond\"");
    add_if(headers, status == MHD_HTTP_METHOD_NOT_ALLOWED, "Allow", "POST, PUT");
    add_if(headers, is_last, "Connection", "close");
}

bool http_reply_queue(struct http_reply *reply, struct MHD_Connection *connection, bool is_last)
{
    struct buffer *body = &reply->content.body;
    struct MHD_Response *response = memory_checked(
        MHD_create_response_from_buffer(body->length, body->data, MHD_RESPMEM_MUST_FREE));
    *body = (struct buffer){0};
    struct headers headers;
    list_headers(reply, is_last, &headers);
    for (size_t i = 0; i < headers.count; i++)
        MHD_add_response_header(response, headers.items[i].name, headers.items[i].value);
    bool is_queued = MHD_queue_response(connection, reply->content.status, response) == MHD_YES;
    MHD_destroy_response(response);
    reply_counts_add(reply->content.status);
    return is_queued;
}

void http_reply_send_raw(struct http_reply *reply, struct transport *transport)
{
    struct push_reply *content = &reply->content;
    struct buffer text = {0};
    buffer_printf(&text, "HTTP/1.1 %u %s\r\nContent-Length: %zu\r\n", content->status,
                  MHD_get_reason_phrase_for(content->status), content->body.length);
    struct headers headers;
    list_headers(reply, true, &headers);
    for (size_t i = 0; i < headers.count; i++)
        buffer_printf(&text, "%s: %s\r\n", headers.items[i].name, headers.items[i].value);
    buffer_append(&text, SLICE("\r\n"));
    buffer_append(&text, buffer_slice(&content->body));
    transport_send(transport, buffer_slice(&text));
    buffer_free(&text);
    buffer_free(&content->body);
    reply_counts_add(content->status);
}
