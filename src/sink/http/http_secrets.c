#include "sink/http/http_secrets.h"

#include <stdlib.h>

#include "library/http.h"

/* Shorter parts of a URL, such as "logs", are ordinary words more often than not. */
enum { SHORTEST_IN_URL = 7, SHORTEST_IN_CREDENTIALS = 4 };

/* A receiver may quote one part alone, or escape the marks between the parts. */
static void hide_parts(struct slice secret, const char *marks, size_t shortest, char *text)
{
    char *parts = slice_to_text(secret);
    char *rest = NULL;
    for (char *part = strtok_r(parts, marks, &rest); part; part = strtok_r(NULL, marks, &rest)) {
        size_t length = strlen(part);
        for (char *at = text; length >= shortest && (at = strstr(at, part)); at += length)
            memset(at, '*', length);
    }
    free(parts);
}

static void hide_encoded(struct slice secret, size_t shortest, char *text)
{
    if (secret.length == 0)
        return;
    char *decoded = curl_easy_unescape(NULL, secret.data, (int)secret.length, NULL);
    hide_parts(secret, "/?&=:@", shortest, text);
    hide_parts(slice_from_text(decoded), "/?&=:@", shortest, text);
    curl_free(decoded);
}

void http_secrets_hide(const struct http_settings *settings, char *text)
{
    const struct http_url *url = &settings->url;
    struct slice authority = slice_between(strstr(url->text, "//"), url->path.data);
    const char *at = memrchr(authority.data, '@', authority.length);
    hide_encoded(slice_from_text(url->text), SHORTEST_IN_URL, text);
    if (at)
        hide_encoded(slice_between(authority.data, at), SHORTEST_IN_CREDENTIALS, text);
    struct slice headers = buffer_slice(&settings->headers);
    for (const char *header; (header = http_settings_next_header(&headers));)
        hide_parts(slice_from_text(strchr(header, ':')), " /=:,;\"\\", SHORTEST_IN_CREDENTIALS,
                   text);
}
