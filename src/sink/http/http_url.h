/* The URL that a sink posts to. Any part of it may be a secret, so no error quotes it. It is read
 * here, and not by libcurl, so that commands which only read the settings need not load that. */
#pragma once

#include "config/setting_types.h"

struct http_url {
    char *text;
    struct slice path;  /* within the text, without slashes at its end */
    struct slice query; /* with its "?", or empty */
    bool is_tls;
    struct endpoint_list receiver; /* its host and port */
};

extern const struct setting_type http_setting_url;

/* The URL with `ending` after its path, for the caller to free. */
char *http_url_extend(const struct http_url *url, const char *ending);
