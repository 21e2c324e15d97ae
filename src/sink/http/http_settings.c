#include "sink/http/http_settings.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/format/format.h"
#include "sink/sink_tls.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyz0123456789!#$%&'*+-.^_`|~"

const char *http_settings_next_header(struct slice *headers)
{
    if (headers->length == 0)
        return NULL;
    const char *header = headers->data;
    *headers = slice_after(*headers, strlen(header) + 1);
    return header;
}

static bool has_header(struct slice headers, const char *name)
{
    for (const char *header; (header = http_settings_next_header(&headers));) {
        if (slice_is_keyword((struct slice){header, strcspn(header, ":")}, name))
            return true;
    }
    return false;
}

bool http_settings_has_header(const struct http_settings *settings, const char *name)
{
    return has_header(buffer_slice(&settings->headers), name);
}

static bool add_header(struct buffer *headers, const char *name, const char *prefix,
                       const char *text, struct error *error)
{
    struct slice value = slice_trim(slice_from_text(text));
    for (size_t i = 0; i < value.length; i++) {
        if (iscntrl((unsigned char)value.data[i]))
            return error_set(error, "the value has a line end or another control character in it; "
                                    "make it one line of text");
    }
    if (value.length == 0)
        return error_set(error, "the value is empty; give one, or remove the line");
    if (has_header(buffer_slice(headers), name))
        return error_set(error, "the header \"%s\" is set twice; keep one of the two", name);
    buffer_printf(headers, "%s: %s%.*s", name, prefix, SLICE_PRINTF(value));
    buffer_append_byte(headers, '\0');
    return true;
}

static bool parse_header(const struct setting_value *value, void *field, struct error *error)
{
    static const char *const reserved[] = {"content-length", "content-encoding", "accept-encoding",
                                           "transfer-encoding", "expect"};
    const char *name = value->key + strlen("header.");
    if (name[strspn(name, NAME_CHARACTERS)])
        return error_set(error, "no header has such a name; write one like header.x-api-key");
    for (size_t i = 0; i < COUNT_OF(reserved); i++) {
        if (strcmp(name, reserved[i]) == 0)
            return error_set(error, "the sink decides on this header itself; remove the line");
    }
    return add_header(field, name, "", value->text, error);
}

static bool parse_token(const struct setting_value *value, void *field, struct error *error)
{
    return add_header(field, "authorization", "Bearer ", value->text, error);
}

static void release_headers(void *field)
{
    buffer_free(field);
}

static const struct setting_type setting_header = {
    .parse = parse_header, .release = release_headers, .is_discreet = true};
static const struct setting_type setting_token = {.parse = parse_token, .is_discreet = true};

const struct setting http_settings[] = {
    {.key = "url",
     .type = &http_setting_url,
     .offset = offsetof(struct http_settings, url),
     .example = "https://logs.example.org/",
     .secret = true,
     .doc = "Where to post, with http:// or https://. It may hold a user and a password. No "
            "redirect is followed, and no proxy is used."},
    {.key = "protocol",
     .type = &setting_choice,
     .offset = offsetof(struct http_settings, protocol),
     .initial = "lines",
     .choices = (const char *const[]){"lines", "each", "otlp", "elasticsearch", NULL},
     .doc = "Batches of lines, a request for each record, OpenTelemetry's OTLP as JSON, or the "
            "bulk interface of Elasticsearch and OpenSearch."},
    {.key = "format",
     .type = &setting_format,
     .offset = offsetof(struct http_settings, format),
     .doc = "A format's name, or a template. By default json, or ecs for elasticsearch. otlp takes "
            "none. In a template of JSON, every field is escaped for JSON."},
    {.key = "index",
     .type = &setting_text,
     .offset = offsetof(struct http_settings, index),
     .doc = "For elasticsearch, the index or data stream. By default the one in the URL's path, or "
            "else logs-logpond-default."},
    {.key = "token",
     .type = &setting_token,
     .offset = offsetof(struct http_settings, headers),
     .secret = true,
     .doc = "A bearer token, for the header Authorization."},
    {.key = "header.*",
     .type = &setting_header,
     .offset = offsetof(struct http_settings, headers),
     .secret = true,
     .doc = "A header of each request, as in header.x-api-key-file = api.key."},
    {.key = "compress",
     .type = &setting_choice,
     .offset = offsetof(struct http_settings, compress),
     .initial = "auto",
     .choices = (const char *const[]){"auto", "gzip", "none", NULL},
     .doc = "auto is gzip for otlp, whose receivers must all take that, and otherwise none."},
    {.key = "batch-size",
     .type = &setting_size,
     .offset = offsetof(struct http_settings, batch_size),
     .initial = "1M",
     .min = KIB,
     .max = 64 * MIB,
     .doc = "The most that a request holds before compression, unless one record is larger."},
    {.key = "wait",
     .type = &setting_duration,
     .offset = offsetof(struct http_settings, wait),
     .initial = "100ms",
     .max = 10 * SECOND,
     .doc = "How long a batch that is not full waits for more records."},
    {.key = "timeout",
     .type = &setting_duration,
     .offset = offsetof(struct http_settings, timeout),
     .initial = "30s",
     .min = SECOND,
     .max = HOUR,
     .doc = "A request fails when the receiver has neither taken more of it nor answered it for "
            "this long."},
    SINK_TLS_SETTINGS(offsetof(struct http_settings, tls)),
    {0},
};

void http_settings_claim(const void *untyped, struct sink_claims *claims)
{
    const struct http_settings *settings = untyped;
    claims->receivers = &settings->url.receiver;
    claims->receivers_key = "url";
    sink_claims_add_certificate(claims, "cert", settings->tls.cert);
    sink_claims_add_certificate(claims, "ca", settings->tls.ca);
}

static bool check_index(const char *index, struct error *error)
{
    return !strpbrk(index, "ABCDEFGHIJKLMNOPQRSTUVWXYZ{} \"*?,#\\|") ||
           error_set(error, "no index can have that name; write one in lower case and with no "
                            "{field}, like logs-logpond-default");
}

bool http_settings_check(const void *untyped, struct error *error)
{
    const struct http_settings *settings = untyped;
    bool is_bulk = settings->protocol == HTTP_ELASTICSEARCH;
    if (settings->format && settings->protocol == HTTP_OTLP)
        return error_set(error, "OTLP has a format of its own; remove \"format\"");
    if (settings->format && is_bulk && !format_is_json(settings->format))
        return error_set(error, "Elasticsearch takes only JSON; remove \"format\", or write a "
                                "template like {{\"message\":\"{message}\"}}");
    if (settings->index && !is_bulk)
        return error_set(error, "\"index\" has no effect; add protocol = elasticsearch, or "
                                "remove it");
    if (!settings->url.is_tls && (settings->tls.ca || settings->tls.cert || settings->tls.key))
        return error_set(error, "ca, cert and key have no effect, and records would go "
                                "unencrypted; send to https://, or remove them");
    return !settings->index || check_index(settings->index, error);
}

bool http_settings_probe(const void *untyped, struct error *error)
{
    const struct http_settings *settings = untyped;
    return !settings->url.is_tls || sink_tls_probe(&settings->tls, error);
}
