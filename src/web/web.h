/* The web server: see docs/web.md. It belongs to the reactor's thread.
 *
 * web.c applies the settings. A listener hands connections to a site, which has one certificate and
 * one token. web_routes.c answers each request at once, or starts a job for it. */
#pragma once

#include "config/web_settings.h"
#include "web/web_sources.h"

struct web;

/* It serves nothing until settings are adopted. */
struct web *web_new(const struct web_sources *sources, const char *state_dir);

/* Ends all requests, and waits for their threads. Accepts NULL. */
void web_free(struct web *web);

/* Prepares a change to these settings, so that adopting it cannot fail. `settings` is NULL for no
 * server, and is not kept. The next call must be web_reject or, after success, web_adopt. */
bool web_propose(struct web *web, const struct web_settings *settings, struct problems *problems);

/* Open requests go on, unless the certificate, the token or behind-tls-proxy has changed. */
void web_adopt(struct web *web);

/* Does nothing if there is no proposal. */
void web_reject(struct web *web);

/* NULL if it serves nothing. */
const char *web_token(const struct web *web);

/* Gives the address of the page. Call it only while the server serves one. */
struct endpoint_text web_url(const struct web *web);
