/* Reads the [web] section. A build without the web server reads it too, to say what is missing. */
#pragma once

#include "config/setting_types.h"
#include "net/tls.h"

#define WEB_TOKEN_FILE "web-token" /* in the state folder */
#define WEB_USUAL_LISTEN "127.0.0.1:10081"

struct web_settings {
    struct endpoint listen; /* its host is an address */
    struct tls_files tls_files;
    bool behind_tls_proxy;

    struct ini_place place; /* of `listen` */
    struct buffer cert;     /* what the files held, ending in a NUL; both empty with no TLS */
    struct buffer key;
};

extern const struct setting web_settings[];

/* The result is to be freed whether or not there were problems. */
struct web_settings *web_settings_read(const struct section *section, const char *base,
                                       bool reads_keys, struct problems *problems);

/* Accepts NULL. */
void web_settings_free(struct web_settings *settings);

/* Like "https://[::1]:8443/". */
struct endpoint_text web_settings_url(const struct endpoint *endpoint, bool has_tls);
