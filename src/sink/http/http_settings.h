/* The keys of an HTTP sink. */
#pragma once

#include "config/setting_types.h"
#include "net/tls.h"
#include "sink/http/http_url.h"
#include "sink/sink_claims.h"

enum http_protocol_name { HTTP_LINES, HTTP_EACH, HTTP_OTLP, HTTP_ELASTICSEARCH };
enum http_compression { HTTP_COMPRESS_AUTO, HTTP_COMPRESS_GZIP, HTTP_COMPRESS_NONE };

struct http_settings {
    struct http_url url;
    unsigned protocol;
    struct format *format; /* NULL for the protocol's own */
    char *index;
    struct buffer headers; /* each is "name: value" and a NUL */
    unsigned compress;
    uint64_t batch_size;
    int64_t wait;
    int64_t timeout;
    struct tls_files tls;
};

extern const struct setting http_settings[];

/* Takes the next from a list like `headers`, or gives NULL. */
const char *http_settings_next_header(struct slice *headers);
bool http_settings_has_header(const struct http_settings *settings, const char *name);

/* These are sink_type's `claim`, `check` and `probe`. */
void http_settings_claim(const void *untyped, struct sink_claims *claims);
bool http_settings_check(const void *untyped, struct error *error);
bool http_settings_probe(const void *untyped, struct error *error);
