/* Accepts connections for an HTTP server. The two are separate so that a reload can change the
 * address or the certificate without the other. */
#pragma once

#include "net/endpoint.h"
#include "net/http/http_server.h"

struct http_listener;

/* `replaced` is NULL, or the listener that this one will replace, which may have the same port. */
struct http_listener *http_listener_open(struct reactor *reactor, const struct endpoint *endpoint,
                                         const struct http_listener *replaced, struct error *error);

/* Accepts NULL. */
void http_listener_free(struct http_listener *listener);

/* Whether it listens on that endpoint. */
bool http_listener_fits(const struct http_listener *listener, const struct endpoint *endpoint);

/* Gives the port that is bound, even if port 0 was asked for. */
struct endpoint http_listener_endpoint(const struct http_listener *listener);

/* Starts accepting connections, and hands them to `server`. */
void http_listener_serve(struct http_listener *listener, struct http_server *server);
