/* Posts to one URL over a kept connection. Calls must not overlap, except curl_client_cancel. */
#pragma once

#include "sink/http/http_settings.h"

struct curl_client;

/* Valid until the client's next post. */
struct http_answer {
    long status;
    struct slice body;   /* cut, if it is far longer than any sound reply to the request */
    int64_t retry_after; /* how long the receiver asks to be left alone, or 0 */
};

/* Borrows the settings. Their own Content-Type wins over this one. */
struct curl_client *curl_client_new(const struct http_settings *settings, const char *url,
                                    const char *content_type, bool compresses);
void curl_client_free(struct curl_client *client);

/* Blocks. Fails if no reply came, with an error that may quote secrets. */
bool curl_client_post(struct curl_client *client, struct slice body, size_t longest_reply,
                      struct http_answer *reply, struct error *error);

/* Makes a post that is under way, and all later ones, fail at once. Any thread may call. */
void curl_client_cancel(struct curl_client *client);
