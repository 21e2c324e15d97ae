#include "input/http/http_request.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/diag.h"
#include "base/memory.h"
#include "input/http/http_guard.h"
#include "input/http/http_request_parts.h"

/*
 * A body may pause for BODY_PATIENCE. After a grace period of the same length, it must also average
 * SLOWEST_BODY bytes a second.
 */
#define BODY_PATIENCE (30 * SECOND)
#define SLOWEST_BODY (8 * KIB)

/* No client keeps a large part of the memory from the others for longer than this. */
#define LONGEST_BODY_TIME (5 * MINUTE)
#define QUIET_STREAM_MEMORY (256 * KIB)

/* The most that the buffered part of a stream may expand to. */
#define LARGEST_STREAM_PART (64 * MIB)

#define KNOWN_PATHS                                                                                \
    "send records by POST to /v1/logs (OTLP), /loki/api/v1/push (Loki), /_bulk (Elasticsearch), "  \
    "/upload (systemd's journal) or / (lines or JSON)"

static void announce(const struct http_request *request)
{
    request->sender.on_change(request->sender.context, request->stage == REQUEST_NONE);
}

void http_request_drop_body(struct http_request *request)
{
    http_body_reset(&request->body);
    buffer_free(&request->body.text);
    request_memory_set(&request->memory, 0);
}

/* A refused request must not keep others out while its client goes on sending. */
static void drop_all(struct http_request *request)
{
    http_request_drop_body(request);
    request->storer.unmoved = (struct batch){0};
    push_release(&request->push);
}

void http_request_refuse(struct http_request *request, unsigned status, int64_t wait,
                         const char *why)
{
    static struct diag_limit limits[2];
    struct push_reply *content = &request->reply.content;
    content->status = status;
    request->reply.retry_after = (unsigned)((wait + SECOND - 1) / SECOND);
    if (request->protocol && request->protocol->refuse) {
        request->protocol->refuse(&request->push, why, content);
    } else {
        content->media_type = HTTP_REPLY_TEXT;
        buffer_printf(&content->body, "%s\n", why);
    }
    drop_all(request);
    request->stage = request->stage <= REQUEST_REFUSED ? REQUEST_REFUSED : REQUEST_ANSWERED;
    http_client_resume(request->client);
    /* A rate has its own warning, in the status. */
    if (status != MHD_HTTP_TOO_MANY_REQUESTS)
        diag_limited(&limits[wait > 0], DIAG_WARNING,
                     "refused a request from %s to input \"%s\" with status %u: %s",
                     request->sender.source->peer, request->sender.source->input->name,
                     content->status, why);
}

bool http_request_account(struct http_request *request)
{
    size_t size = http_body_memory(&request->body) + request->push.records.bytes.length +
                  request->push.notes.length + request->push.state_size;
    /* What a request has touched stays resident until it ends, but a stream gives it back. */
    if (!http_request_streams(request))
        size = MAX(size, request->memory.size);
    if (request_memory_set(&request->memory, size))
        return true;
    http_request_refuse(request, MHD_HTTP_SERVICE_UNAVAILABLE, SECOND,
                        "too many large requests are arriving at once; try again");
    return false;
}

static bool check_size(struct http_request *request, uint64_t size)
{
    if (size <= request->push.max_request)
        return true;
    struct error error;
    error_set(&error,
              "the body has more than %zu bytes; send fewer records in each request, or raise "
              "max-request",
              request->push.max_request);
    http_request_refuse(request, MHD_HTTP_CONTENT_TOO_LARGE, 0, error.text);
    return false;
}

static bool check_guards(struct http_request *request)
{
    struct error error;
    unsigned status = http_guard_check(request->connection, request->sender.source->input, &error);
    if (status)
        http_request_refuse(request, status, 0, error.text);
    return !status;
}

/*
 * Refuses two framings that libmicrohttpd mishandles. It would read a body with a Transfer-Encoding
 * other than chunked until the connection ends. It would take an HTTP/1.0 body with no length for
 * empty, and the request would succeed with nothing stored.
 */
static bool check_framing(struct http_request *request, const char *version)
{
    struct slice coding = http_header(request->connection, "Transfer-Encoding");
    if (coding.data ? slice_is_keyword(coding, "chunked")
                    : !request->protocol || strcmp(version, MHD_HTTP_VERSION_1_0) != 0 ||
                          http_header(request->connection, "Content-Length").data)
        return true;
    http_request_refuse(
        request, MHD_HTTP_LENGTH_REQUIRED, 0,
        "the body's end cannot be told; send Content-Length or just "
        "\"Transfer-Encoding: chunked\", and name any compression in Content-Encoding");
    return false;
}

static void check_headers(struct http_request *request, const char *version)
{
    struct error error;
    uint64_t length = 0;
    decimal_parse(http_header(request->connection, "Content-Length"), UINT64_MAX, &length);
    if (!check_guards(request) || !check_framing(request, version) ||
        (!http_request_streams(request) && !check_size(request, length)))
        return;
    if (!request->protocol)
        return;
    if (!http_body_begin(&request->body, http_header(request->connection, "Content-Encoding"),
                         &error))
        http_request_refuse(request, MHD_HTTP_UNSUPPORTED_MEDIA_TYPE, 0, error.text);
    else if (!http_request_streams(request) && http_request_check_flow(request))
        buffer_reserve(&request->body.text, MIN(length, LARGEST_KEPT / 2));
}

/* A client that takes the server for a proxy sends the whole URL, and joining a base URL to a path
 * often leaves a spare slash at either end. */
static struct slice read_path(const char *target)
{
    const char *authority = target[0] == '/' ? NULL : strstr(target, "://");
    if (authority)
        target = strchr(authority + strlen("://"), '/');
    struct slice path = slice_from_text(target ? target : "/");
    while (slice_starts_with(path, SLICE("//")))
        path = slice_after(path, 1);
    while (path.length > 1 && path.data[path.length - 1] == '/')
        path.length--;
    return path;
}

static struct slice read_media_type(struct http_request *request)
{
    struct slice type =
        slice_head(http_header(request->connection, "Content-Type"), sizeof request->media_type);
    size_t length = 0;
    for (; length < type.length && type.data[length] != ';'; length++)
        request->media_type[length] = (char)tolower((unsigned char)type.data[length]);
    return slice_trim((struct slice){request->media_type, length});
}

/* rsyslog's omelasticsearch drops its batch whatever the status, and keeps it only if there is no
 * reply. It is the one client that has these headers and does not name itself. */
static bool would_drop_records(const struct http_request *request)
{
    struct MHD_Connection *connection = request->connection;
    return (request->reply.retry_after || request->reply.content.status == MHD_HTTP_UNAUTHORIZED) &&
           request->protocol == &bulk_protocol && !http_header(connection, "User-Agent").data &&
           slice_equals(http_header(connection, "Accept"), SLICE("*/*")) &&
           slice_equals(http_header(connection, "Content-Type"),
                        SLICE("application/json; charset=utf-8"));
}

static bool send_reply(struct http_request *request)
{
    request->stage = REQUEST_ANSWERED;
    if (would_drop_records(request))
        return false;
    /* The syncs of a refused stream must not be taken for those of the next request. */
    bool is_last = *request->sender.is_stopping || request->storer.syncs;
    return http_reply_queue(&request->reply, request->connection, is_last);
}

static bool on_begin(void *owner, const struct http_start *start, void **kept)
{
    struct http_request *request = *kept = owner;
    const struct input *input = request->sender.source->input;
    request->stage = REQUEST_RECEIVING;
    request->connection = start->connection;
    request->method = start->method;
    request->began = request->last_heard = clock_steady();
    struct push *push = &request->push;
    push->path = read_path(start->path);
    push->media_type = read_media_type(request);
    push->origin = *request->sender.origin;
    push->listener = request->sender.listener;
    push->max_record = input->max_record;
    if (strcmp(start->method, "POST") == 0 || strcmp(start->method, "PUT") == 0)
        request->protocol = push_protocol_find(push->path);
    push->max_request = http_request_streams(request) ? LARGEST_STREAM_PART : input->max_request;
    check_headers(request, start->version);
    bool stays_open = request->stage == REQUEST_RECEIVING || send_reply(request);
    announce(request);
    return stays_open;
}

static bool is_receiving(const struct http_request *request)
{
    return request->stage == REQUEST_RECEIVING || request->stage == REQUEST_STORING_PART;
}

void http_request_gather(struct http_request *request)
{
    struct error error;
    if (request->body.is_behind && !http_body_expand(&request->body, &error))
        http_request_refuse(request, MHD_HTTP_BAD_REQUEST, 0, error.text);
    else if (check_size(request, request->body.text.length) && http_request_account(request) &&
             http_request_streams(request) && request->stage == REQUEST_RECEIVING)
        http_request_decode(request, false);
}

static void on_body(void *kept, struct slice bytes)
{
    struct http_request *request = kept;
    if (!is_receiving(request))
        return;
    request->last_heard = clock_steady();
    request->body.received += bytes.length;
    /* Compressed data can go on for ever and yield nothing. */
    size_t least_size = request->body.received / (request->body.decompressor ? 2 : 1);
    if ((http_request_streams(request) || check_size(request, least_size)) && request->protocol) {
        bool was_behind = request->body.is_behind;
        http_body_add(&request->body, bytes);
        /* A body that is behind gets one step a turn, from http_request_work. */
        if (!was_behind)
            http_request_gather(request);
    }
    if (!http_request_wants_bytes(request))
        announce(request);
}

static void answer_probe(struct http_request *request)
{
    struct push_probe probe = {slice_from_text(request->method), request->push.path,
                               request->sender.source->input->elasticsearch_version};
    request->stage = REQUEST_ANSWERED;
    if (push_protocols_answer_probe(&probe, &request->reply.content))
        return;
    if (push_protocol_find(probe.path))
        http_request_refuse(request, MHD_HTTP_METHOD_NOT_ALLOWED, 0,
                            "this path only takes records; use POST");
    else
        http_request_refuse(request, MHD_HTTP_NOT_FOUND, 0, "the path is unknown; " KNOWN_PATHS);
}

static bool on_complete(void *kept, const char *path)
{
    (void)path;
    struct http_request *request = kept;
    if (is_receiving(request) && !request->protocol) {
        answer_probe(request);
    } else if (is_receiving(request)) {
        request->began = clock_steady();
        request->stage = http_request_streams(request) ? REQUEST_STORING : REQUEST_ADMITTING;
        request->has_rest = true;
        http_request_work(request);
    }
    bool stays_open = true;
    if (request->stage == REQUEST_REFUSED || request->stage == REQUEST_ANSWERED)
        stays_open = send_reply(request);
    else
        http_client_suspend(request->client);
    announce(request);
    return stays_open;
}

static void reset(struct http_request *request, bool keeps_buffers)
{
    struct buffer records = request->push.records.bytes;
    request->push.records.bytes = (struct buffer){0};
    push_release(&request->push);
    http_body_reset(&request->body);
    http_storer_release(&request->storer);
    buffer_free(&request->reply.content.body);
    records.length = 0;
    if (!keeps_buffers) {
        buffer_free(&records);
        buffer_free(&request->body.text);
        request_memory_set(&request->memory, 0);
    }
    *request = (struct http_request){.sender = request->sender,
                                     .client = request->client,
                                     .body = request->body,
                                     .push.records.bytes = records,
                                     .memory = request->memory};
}

static void on_end(void *kept)
{
    struct http_request *request = kept;
    reset(request, request->memory.size <= LARGEST_KEPT && !request->memory.has_overdraft &&
                       request_memory_is_plentiful());
    announce(request);
}

const struct http_handler http_request_handler = {
    .begin = on_begin, .take = on_body, .answer = on_complete, .end = on_end};

struct http_request *http_request_new(struct http_sender sender)
{
    struct http_request *request = memory_zeroed(sizeof *request);
    request->sender = sender;
    return request;
}

void http_request_set_client(struct http_request *request, struct http_client *client)
{
    request->client = client;
}

void http_request_free(struct http_request *request)
{
    reset(request, false);
    free(request);
}

enum http_request_stage http_request_stage(const struct http_request *request)
{
    return request->stage;
}

bool http_request_wants_bytes(const struct http_request *request)
{
    return request->stage <= REQUEST_RECEIVING && !request->body.is_behind;
}

bool http_request_will_end(const struct http_request *request)
{
    return request->stage != REQUEST_NONE &&
           !(http_request_streams(request) && is_receiving(request));
}

int64_t http_request_deadline(const struct http_request *request)
{
    /* A stream is silent while its sender has nothing to log, as any other connection is. */
    if (http_request_streams(request))
        return request->memory.size > QUIET_STREAM_MEMORY ? request->last_heard + LONGEST_BODY_TIME
                                                          : NEVER;
    int64_t earned = (int64_t)(request->body.received / SLOWEST_BODY) * SECOND;
    int64_t due = MIN(request->last_heard, request->began + earned) + BODY_PATIENCE;
    return MIN(due, request->began + LONGEST_BODY_TIME);
}

void http_request_judge(struct http_request *request)
{
    request->push.origin = *request->sender.origin;
    if (is_receiving(request))
        check_guards(request);
}

void http_request_send_refusal(struct http_request *request, struct transport *transport)
{
    if (!would_drop_records(request))
        http_reply_send_raw(&request->reply, transport);
}
