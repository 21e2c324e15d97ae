/* libmicrohttpd on the reactor, under one certificate and one token. */
#pragma once

#include "config/web_settings.h"
#include "web/web_sources.h"
#include "web/web_token.h"

struct web_site;

/* Borrows the sources, and copies the rest. */
struct web_site *web_site_new(const struct web_sources *sources,
                              const struct web_settings *settings, const struct web_token *token,
                              struct error *error);

/* Closes its connections, and waits for their jobs. Accepts NULL. */
void web_site_free(struct web_site *site);

/* Whether a new one would be no different. */
bool web_site_fits(const struct web_site *site, const struct web_settings *settings,
                   const struct web_token *token);

bool web_site_has_tls(const struct web_site *site);
const struct web_token *web_site_token(const struct web_site *site);

/* Whether it may have one more connection. */
bool web_site_has_room(const struct web_site *site);

/* Takes over a connection, and closes it in the end. */
void web_site_take(struct web_site *site, int fd, const struct sockaddr *from, socklen_t length);
