#include "sink/http/http_secrets.h"

#include <stdlib.h>

#include "base/memory.h"
#include "library/http.h"

/* Shorter parts of a URL, such as "logs", are ordinary words more often than not. */
enum { SHORTEST_IN_URL = 7, SHORTEST_IN_CREDENTIALS = 4 };

#define URL_MARKS "/?&=:@+"

/* Secrets are sought in the original, since the stars of one would spoil the match of another. */
struct hiding {
    const char *original;
    char *text;
};

/* A receiver may quote one part alone, or escape the marks between the parts. */
static void hide_parts(struct slice secret, const char *marks, size_t shortest, struct hiding in)
{
    char *parts = slice_to_text(secret);
    char *rest = NULL;
    for (char *part = strtok_r(parts, marks, &rest); part; part = strtok_r(NULL, marks, &rest)) {
        size_t length = strlen(part);
        for (const char *at = in.original; length >= shortest && (at = strstr(at, part)); at++)
            memset(in.text + (at - in.original), '*', length);
    }
    free(parts);
}

static void hide_encoded(struct slice secret, const char *marks, size_t shortest, struct hiding in)
{
    if (secret.length == 0)
        return;
    char *decoded = curl_easy_unescape(NULL, secret.data, (int)secret.length, NULL);
    hide_parts(secret, marks, shortest, in);
    hide_parts(slice_from_text(decoded), marks, shortest, in);
    curl_free(decoded);
}

/* libcurl sends the URL's user and password as this word and their base64. */
static void hide_basic_credentials(struct hiding in)
{
    for (const char *at = in.original; (at = strstr(at, "Basic "));) {
        at += strlen("Basic ");
        memset(in.text + (at - in.original), '*', strcspn(at, " \"',\r\n"));
    }
}

void http_secrets_hide(const struct http_settings *settings, char *text)
{
    const struct http_url *url = &settings->url;
    char *original = memory_strdup(text);
    struct hiding in = {original, text};
    struct slice authority = slice_between(strstr(url->text, "//"), url->path.data);
    const char *at = memrchr(authority.data, '@', authority.length);
    hide_encoded(slice_from_text(url->text), URL_MARKS, SHORTEST_IN_URL, in);
    hide_encoded(slice_from_text(url->path.data), "?&", SHORTEST_IN_CREDENTIALS, in);
    if (at) {
        hide_encoded(slice_between(authority.data, at), URL_MARKS, SHORTEST_IN_CREDENTIALS, in);
        hide_basic_credentials(in);
    }
    struct slice headers = buffer_slice(&settings->headers);
    for (const char *header; (header = http_settings_next_header(&headers));) {
        struct slice value = slice_from_text(strchr(header, ':'));
        hide_parts(value, " :", SHORTEST_IN_CREDENTIALS, in);
        hide_parts(value, " /=:,;\"\\+&<>'", SHORTEST_IN_CREDENTIALS, in);
    }
    free(original);
}
