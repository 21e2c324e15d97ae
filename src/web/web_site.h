/* An HTTP server that serves the routes, under one certificate and one token. */
#pragma once

#include "config/web_settings.h"
#include "net/http/http_server.h"
#include "web/web_sources.h"
#include "web/web_token.h"

struct web_site;

/* Borrows the sources, and copies the rest. */
struct web_site *web_site_new(const struct web_sources *sources,
                              const struct web_settings *settings, const struct web_token *token,
                              struct error *error);

/* Closes its connections, and waits for their jobs. Accepts NULL. */
void web_site_free(struct web_site *site);

/* Whether a site made from these would be the same as this one. */
bool web_site_fits(const struct web_site *site, const struct web_settings *settings,
                   const struct web_token *token);

bool web_site_has_tls(const struct web_site *site);
const struct web_token *web_site_token(const struct web_site *site);
struct http_server *web_site_server(const struct web_site *site);
