#include "sink/http/http_post.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "sink/http/http_protocol.h"
#include "sink/http/http_secrets.h"

enum { LONGEST_QUOTE = 400, REPLY_ROOM = 64 * KIB, REPLY_ROOM_FOR_ITEM = 2 * KIB };

#define CHECK_RECORDS                                                                              \
    "if it refuses every record, check \"protocol\", \"format\" and the table or index"
#define CHECK_PATH "check the path in \"url\", and that the table or index exists"
#define CHECK_ACCESS "check the token, password or certificate, and that it may write there"

/* The first row that covers a status applies. The codes differ, so that a new cause is reported. */
static const struct meaning {
    long first, last;
    enum http_verdict verdict;
    int code;
    const char *fix;
} meanings[] = {
    {300, 399, HTTP_FAILED, EREMOTE,
     "no redirect is followed, so put the final address in \"url\""},
    {400, 400, HTTP_FAILED, SINK_REFUSED, CHECK_RECORDS},
    {401, 401, HTTP_FAILED, EACCES, CHECK_ACCESS},
    {403, 403, HTTP_FAILED, EPERM, CHECK_ACCESS},
    {404, 405, HTTP_FAILED, ENOENT, CHECK_PATH},
    {408, 408, HTTP_LATER, EAGAIN, NULL},
    {409, 409, HTTP_FAILED, SINK_PERHAPS_REFUSED, NULL},
    {413, 413, HTTP_TOO_LARGE, SINK_REFUSED, "raise its limit on the size of a request"},
    {415, 415, HTTP_FAILED, EPROTO, "check \"protocol\", \"compress\" and header.content-type"},
    {422, 422, HTTP_FAILED, SINK_REFUSED, CHECK_RECORDS},
    {429, 429, HTTP_LATER, EAGAIN, NULL},
    {500, 500, HTTP_FAILED, SINK_PERHAPS_REFUSED, "see its log"},
    {502, 504, HTTP_LATER, EAGAIN, NULL},
    {508, 508, HTTP_FAILED, ELOOP,
     "\"url\" leads back to this server, so each record would go round for ever; name another"},
    {0, 0, HTTP_FAILED, EIO, "check \"url\" and \"protocol\", and see its log"},
};

/* Whether the body is an HTML page. Other XML does not count, since some APIs answer in XML. */
static bool is_page(struct slice body)
{
    char *start = slice_to_text(slice_head(slice_trim(body), KIB));
    bool found = start[strspn(start, "\xef\xbb\xbf")] == '<' &&
                 (strcasestr(start, "<html") || strcasestr(start, "<!doctype html"));
    free(start);
    return found;
}

void http_post_quote(const struct http_post *request, const char *lead, struct slice words,
                     struct error *error)
{
    /* Secrets are hidden before the cut, which could leave half of one. */
    char *text = slice_to_text(slice_head(slice_trim(words), 16 * KIB));
    http_secrets_hide(request->settings, text);
    for (char *at = text; *at; at++) {
        if ((unsigned char)*at < ' ')
            *at = ' ';
    }
    error_set(error, "%s%s%.*s", lead, text[0] ? ": " : "", LONGEST_QUOTE, text);
    free(text);
}

enum http_verdict http_post_judge(const struct http_post *request, long status, struct slice words,
                                  struct error *error)
{
    const struct meaning *meaning = meanings;
    while (meaning->last && (status < meaning->first || status > meaning->last))
        meaning++;
    char lead[64];
    snprintf(lead, sizeof lead, "the receiver answered %ld", status);
    /* These replies are not quoted, since they may hold credentials in a form that would not be
     * hidden. */
    bool is_withheld = status == 401 || status < 400 || is_page(words);
    http_post_quote(request, lead, is_withheld ? SLICE("") : words, error);
    if (meaning->fix)
        error_add_fix(error, "%s", meaning->fix);
    error->code = meaning->code;
    return meaning->verdict;
}

void http_post_mistrust(struct http_post *request)
{
    error_set(&request->error,
              "the receiver answered %ld, but with %s; check the port and the path in \"url\", and "
              "\"protocol\"",
              request->reply.status,
              is_page(request->reply.body) ? "an HTML page" : "no result for each record");
    request->error.code = EPROTO;
    request->verdict = HTTP_FAILED;
}

void http_post_accept(struct http_post *request)
{
    for (struct http_item *item = request->batch->items;
         item < request->batch->items + request->end; item++) {
        if (item->fate == HTTP_OPEN)
            item->fate = HTTP_ACCEPTED;
    }
}

static void choose_items(struct http_post *request)
{
    const struct http_batch *batch = request->batch;
    request->count = request->size = 0;
    for (request->end = 0; request->end < batch->count; request->end++) {
        const struct http_item *item = &batch->items[request->end];
        if (item->fate != HTTP_OPEN)
            continue;
        if (request->count && request->size + item->length > request->limit)
            break;
        request->count++;
        request->size += item->length;
    }
}

static struct slice make_body(struct http_post *request)
{
    const struct http_batch *batch = request->batch;
    const struct http_protocol *protocol = request->protocol;
    if (request->count == request->end && !protocol->head)
        return (struct slice){batch->bytes.data, request->size};
    struct buffer *body = &request->joined;
    body->length = 0;
    buffer_append(body, slice_from_text(protocol->head));
    for (const struct http_item *item = batch->items; item < batch->items + request->end; item++) {
        if (item->fate == HTTP_OPEN)
            buffer_append_bytes(body, batch->bytes.data + item->start, item->length);
    }
    if (protocol->tail) {
        body->length--; /* the last comma */
        buffer_append(body, slice_from_text(protocol->tail));
    }
    return buffer_slice(body);
}

void http_post_run(struct http_post *request)
{
    const struct http_answer *reply = &request->reply;
    choose_items(request);
    request->verdict = HTTP_DONE;
    request->dropped = 0;
    /* An item's error may quote its record. */
    size_t room = REPLY_ROOM + 4 * request->size + request->count * REPLY_ROOM_FOR_ITEM;
    if (!curl_client_post(request->client, make_body(request), room, &request->reply,
                          &request->error)) {
        http_secrets_hide(request->settings, request->error.text);
        request->verdict = HTTP_FAILED;
    } else if (reply->status >= 300) {
        request->verdict = http_post_judge(request, reply->status, reply->body, &request->error);
    } else if (is_page(reply->body) && !http_settings_has_header(request->settings, "accept")) {
        http_post_mistrust(request); /* a login page or a site's front page takes any request */
    } else if (request->protocol->read_reply) {
        request->protocol->read_reply(request);
    } else {
        http_post_accept(request);
    }
    if (request->verdict == HTTP_TOO_LARGE && request->count == 1)
        request->verdict = HTTP_FAILED;
}
