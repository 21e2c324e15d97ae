/* Connects a socket to a receiver. It blocks only in sink_wait, and for DNS. */
#pragma once

#include "base/clock.h"
#include "net/endpoint.h"
#include "sink/sink.h"

/* How long to wait for a connection, and for each answer that comes before the first record. */
#define DIAL_TIMEOUT (10 * SECOND)

/* How long to wait for a refusal where success is silent, as with UDP. */
#define DIAL_REFUSAL_TIME (100 * MILLISECOND)

/* Resolves the name, and tries each address in turn. Gives a socket that does not block, or -1. */
int dial(const struct endpoint *to, struct sink_link *link, struct error *error);

/* Takes the error that the network left on the socket, if any, into errno. */
bool dial_is_sound(int fd);

/* Sets "cannot ACTION URL: cause; fix" from errno. Returns false. */
bool dial_explain(const struct endpoint *to, const char *action, struct error *error);
