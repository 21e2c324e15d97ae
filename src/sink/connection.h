/* A sink's socket to a receiver that never answers. It waits only in sink_wait, and for DNS.
 *
 * That the kernel took some bytes says little, so the newest stay "in doubt" for as long as there
 * is more to learn: over TCP until the receiver's machine acknowledges them, and over UDP until a
 * refusal would have come back. A Unix socket leaves no doubt. After a failure, only
 * connection_in_doubt and connection_close may be called. */
#pragma once

#include "base/clock.h"
#include "base/endpoint.h"
#include "sink/sink.h"

/* How long a refusal of a UDP datagram is given to come back. */
#define CONNECTION_REFUSAL_TIME (100 * MILLISECOND)

struct connection;

/* Resolves the name, and tries each address in turn. Borrows `to`. */
struct connection *connection_open(const struct endpoint *to, struct sink_link *link,
                                   struct error *error);

/* Drops the bytes that are in doubt and not yet on the wire, since they will be sent again. */
void connection_close(struct connection *connection);

/* Waits until some of `bytes` are taken, and gives their number, or 0 with an error. A datagram is
 * taken whole, and must be within connection_largest_datagram. */
size_t connection_send(struct connection *connection, struct slice bytes, struct error *error);

size_t connection_largest_datagram(const struct connection *connection);

/* Fails if the receiver has closed the connection or refused a datagram. Does not wait. */
bool connection_check(struct connection *connection, struct error *error);

/* How many of the last bytes sent are in doubt. Over UDP, only connection_check lowers this. */
uint64_t connection_in_doubt(const struct connection *connection);

/* Waits until none are. */
bool connection_settle(struct connection *connection, struct error *error);
