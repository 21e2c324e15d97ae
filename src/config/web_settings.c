#include "config/web_settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/memory.h"
#include "build_config.h"

/*
 * Refuses host names other than localhost, so that the address cannot stop being loopback after the
 * check.
 */
static bool parse_listen(const struct setting_value *value, void *field, struct error *error)
{
    struct endpoint *endpoint = field;
    const char *colon = strrchr(value->text, ':');
    if (!colon || strchr(colon, ']') || strpbrk(value->text, " ,/"))
        return error_set(error,
                         "give one address and its port, with no scheme, like " WEB_USUAL_LISTEN);
    char *url = memory_printf("tcp://%s", value->text);
    bool parsed = endpoint_parse(slice_from_text(url), SCHEME_BIT(SCHEME_TCP), endpoint, error);
    free(url);
    if (!parsed)
        return false;
    if (slice_is_keyword(slice_from_text(endpoint->host), "localhost"))
        snprintf(endpoint->host, sizeof endpoint->host, "127.0.0.1");
    return address_parse(slice_from_text(endpoint->host), &(struct address){0}) ||
           error_set(error, "\"%s\" is not an IP address; write it like " WEB_USUAL_LISTEN,
                     value->text);
}

static const struct setting_type setting_listen = {.parse = parse_listen};

const struct setting web_settings[] = {
    {.key = "listen",
     .type = &setting_listen,
     .offset = offsetof(struct web_settings, listen),
     .example = WEB_USUAL_LISTEN,
     .doc = "IP address and port of the page, its API and the metrics. Port 0 picks a free port."},
    {.key = "cert",
     .type = &setting_path,
     .offset = offsetof(struct web_settings, tls_files.cert),
     .doc = "For HTTPS, the server's certificate and its chain, in PEM form."},
    {.key = "key",
     .type = &setting_path,
     .offset = offsetof(struct web_settings, tls_files.key),
     .doc = "The certificate's private key, unless it is in the same file."},
    {.key = "behind-tls-proxy",
     .type = &setting_boolean,
     .offset = offsetof(struct web_settings, behind_tls_proxy),
     .initial = "no",
     .doc = "Browsers come through a proxy that speaks HTTPS, so any address may be plain HTTP."},
    {0},
};

static bool is_loopback(const struct endpoint *endpoint)
{
    struct address address;
    struct network ipv4 = {address_from_ipv4((const uint8_t[4]){127}), 96 + 8};
    return address_parse(slice_from_text(endpoint->host), &address) &&
           (network_contains(&ipv4, &address) ||
            memcmp(&address, &in6addr_loopback, sizeof address) == 0);
}

static bool read_pem(const char *path, struct buffer *text, struct error *error)
{
    if (!files_read_all(path, text))
        return files_explain(error, "read", path);
    buffer_append_byte(text, '\0');
    return true;
}

/*
 * The web server needs the text of the PEM files. A TLS context is built from them first, only to
 * get a clear message for any mistake.
 */
static bool load_tls(struct web_settings *settings, struct error *error)
{
    const struct tls_files *files = &settings->tls_files;
    struct tls_context *context = tls_server_context(files, error);
    if (!context)
        return false;
    tls_context_free(context);
    return read_pem(files->cert, &settings->cert, error) &&
           read_pem(files->key ? files->key : files->cert, &settings->key, error);
}

static void check_privacy(struct web_settings *settings, const struct section *section,
                          struct problems *problems)
{
    struct error error;
    if (settings->tls_files.cert) {
        if (!load_tls(settings, &error))
            problems_add(problems, section_find(section, "cert")->place, "%s", error.text);
    } else if (settings->tls_files.key) {
        problems_add(problems, section_find(section, "key")->place,
                     "there is a key but no cert; add its certificate");
    } else if (!settings->behind_tls_proxy && !is_loopback(&settings->listen)) {
        problems_add(problems, settings->place,
                     "on %s the token and the records would cross the network in the clear; add "
                     "cert and key, or behind-tls-proxy = yes, or listen on 127.0.0.1",
                     settings->listen.host);
    }
}

struct web_settings *web_settings_read(const struct section *section, const char *base,
                                       bool reads_keys, struct problems *problems)
{
    struct web_settings *settings = memory_zeroed(sizeof *settings);
#ifndef HAVE_WEB
    problems_add(problems, section->place,
                 "this logpond was built without [web]; install the package libmicrohttpd-dev, "
                 "and build it again without --without-web");
#endif
    if (settings_read(section, base, &(struct setting_group){web_settings, settings}, 1,
                      problems)) {
        settings->place = section_find(section, "listen")->place;
        if (reads_keys)
            check_privacy(settings, section, problems);
    }
    return settings;
}

void web_settings_free(struct web_settings *settings)
{
    if (!settings)
        return;
    settings_release(web_settings, settings);
    buffer_free(&settings->cert);
    buffer_free(&settings->key);
    free(settings);
}

struct endpoint_text web_settings_url(const struct endpoint *endpoint, bool has_tls)
{
    struct endpoint_text url;
    snprintf(url.text, sizeof url.text,
             strchr(endpoint->host, ':') ? "%s://[%s]:%u/" : "%s://%s:%u/",
             has_tls ? "https" : "http", endpoint->host, endpoint->port);
    return url;
}
