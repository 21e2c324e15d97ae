/* One request for some of a batch's open items, and what came of it. */
#pragma once

#include "sink/http/curl_client.h"
#include "sink/http/http_batch.h"

enum http_verdict {
    HTTP_DONE,      /* the items' fates say the rest */
    HTTP_LATER,     /* send the open items again after a pause */
    HTTP_TOO_LARGE, /* send fewer at a time */
    HTTP_FAILED     /* the sink fails with the error, which may be a refusal */
};

struct http_protocol;

/* Set the first four members and zero the rest. The struct is reused for each request. */
struct http_post {
    const struct http_settings *settings;
    const struct http_protocol *protocol;
    struct curl_client *client;

    struct http_batch *batch;
    size_t limit; /* on the items' bytes, though one is always sent */

    size_t end;   /* the request holds the batch's open items before this index */
    size_t count; /* the number of those items */
    size_t size;  /* their bytes */
    struct buffer joined;

    struct http_answer reply;
    enum http_verdict verdict;
    uint64_t dropped;   /* the count of accepted items that the receiver threw away */
    struct error error; /* the reason for `dropped`, or for a verdict other than HTTP_DONE */
};

/* Blocks. The batch must have an open item. */
void http_post_run(struct http_post *request);

/* The rest is for the protocols' readers of replies. */

/* Marks all its items as accepted. */
void http_post_accept(struct http_post *request);

/* What a status other than a success means, for a request or an item. `words` are the receiver's.
 */
enum http_verdict http_post_judge(const struct http_post *request, long status, struct slice words,
                                  struct error *error);

/* Sets the error to `lead` and the start of the receiver's words, on one line and with no secret.
 */
void http_post_quote(const struct http_post *request, const char *lead, struct slice words,
                     struct error *error);

/* Fails the request, for a reply that has a success status but does not follow the protocol. */
void http_post_mistrust(struct http_post *request);
