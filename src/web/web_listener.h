/* The web server's socket. It is apart from the site, so that either can change without the other.
 */
#pragma once

#include "web/web_site.h"

struct web_listener;

/* `leaver`, which may be NULL, is one that this is to replace, and so may have the same port. */
struct web_listener *web_listener_open(struct reactor *reactor, const struct endpoint *endpoint,
                                       const struct web_listener *leaver, struct error *error);

/* Accepts NULL. */
void web_listener_free(struct web_listener *listener);

/* Whether it is where that endpoint asks for. */
bool web_listener_fits(const struct web_listener *listener, const struct endpoint *endpoint);

/* With the real port. */
struct endpoint web_listener_endpoint(const struct web_listener *listener);

/* From now on it accepts connections for this site. */
void web_listener_serve(struct web_listener *listener, struct web_site *site);
