#include "web/web.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"
#include "net/http/http_listener.h"
#include "web/web_site.h"

/* This port is a tempting choice, but it is on the Fetch standard's list of bad ports. */
enum { BARRED_PORT = 10080 };

/* Both are set, or neither. A proposal shares the current parts that need no change. */
struct parts {
    struct http_listener *listener;
    struct web_site *site;
};

struct web {
    struct web_sources sources;
    char *state_dir;
    struct parts current;
    struct parts proposed;
};

/* Frees those of `parts` that `kept` does not share. */
static void discard(struct parts *parts, struct parts kept)
{
    if (parts->listener != kept.listener)
        http_listener_free(parts->listener);
    if (parts->site != kept.site)
        web_site_free(parts->site);
    *parts = (struct parts){0};
}

struct web *web_new(const struct web_sources *sources, const char *state_dir)
{
    struct web *web = memory_zeroed(sizeof *web);
    web->sources = *sources;
    web->state_dir = slice_to_text(slice_from_text(state_dir));
    return web;
}

void web_free(struct web *web)
{
    if (!web)
        return;
    discard(&web->current, (struct parts){0});
    free(web->state_dir);
    free(web);
}

static bool prepare(struct web *web, const struct web_settings *settings, struct error *error)
{
    struct parts current = web->current;
    struct parts *proposed = &web->proposed;
    struct web_token token;
    if (!web_token_load(web->state_dir, &token, error))
        return false;
    proposed->listener =
        current.listener && http_listener_fits(current.listener, &settings->listen)
            ? current.listener
            : http_listener_open(web->sources.reactor, &settings->listen, current.listener, error);
    if (!proposed->listener)
        return false;
    proposed->site = current.site && web_site_fits(current.site, settings, &token)
                         ? current.site
                         : web_site_new(&web->sources, settings, &token, error);
    return proposed->site;
}

bool web_propose(struct web *web, const struct web_settings *settings, struct problems *problems)
{
    struct error error;
    if (!settings || prepare(web, settings, &error))
        return true;
    problems_add(problems, settings->place, "%s", error.text);
    return false;
}

void web_adopt(struct web *web)
{
    bool changes =
        web->proposed.listener != web->current.listener || web->proposed.site != web->current.site;
    discard(&web->current, web->proposed);
    web->current = web->proposed;
    web->proposed = (struct parts){0};
    if (!changes || !web->current.site)
        return;
    http_listener_serve(web->current.listener, web_site_server(web->current.site));
    diag(DIAG_INFO, "the web page is at %s (`logpond web` adds its token)", web_url(web).text);
    if (http_listener_endpoint(web->current.listener).port == BARRED_PORT)
        diag(DIAG_WARNING,
             "browsers refuse port %d, though curl and Prometheus do not; to open the page, use an "
             "address like " WEB_USUAL_LISTEN " in [web]",
             BARRED_PORT);
}

void web_reject(struct web *web)
{
    discard(&web->proposed, web->current);
}

const char *web_token(const struct web *web)
{
    return web->current.site ? web_site_token(web->current.site)->text : NULL;
}

struct endpoint_text web_url(const struct web *web)
{
    struct endpoint endpoint = http_listener_endpoint(web->current.listener);
    /* A browser cannot open a wildcard address, and a certificate likely has the host name. */
    if (strcmp(endpoint.host, "0.0.0.0") == 0 || strcmp(endpoint.host, "::") == 0)
        gethostname(endpoint.host, sizeof endpoint.host);
    return web_settings_url(&endpoint, web_site_has_tls(web->current.site));
}
