/* A socket to a receiver, with TLS on it if the scheme says so. Only opening and ending wait.
 *
 * That the kernel took some bytes says little, so the newest stay "in doubt" for as long as there
 * is more to learn: over TCP until the receiver's machine acknowledges them, and over UDP until a
 * refusal would have come back. A Unix socket leaves no doubt. After a failure, only
 * connection_in_doubt and connection_close may be called. The error's code is then EPROTO if TLS
 * failed, and ESHUTDOWN if the receiver closed the connection in good order. */
#pragma once

#include <poll.h>

#include "base/tls.h"
#include "sink/syslog/dial.h"

struct connection;

/* Borrows `to`. `tls` is for the schemes that need it. */
struct connection *connection_open(const struct endpoint *to, struct tls_context *tls,
                                   struct sink_link *link, struct error *error);

/* Drops the bytes that are in doubt and not yet on the wire, since they will be sent again. */
void connection_close(struct connection *connection);

/* Takes as many of `bytes` as it can, which may be none. A datagram is taken whole, and must be
 * within connection_largest_datagram. */
bool connection_send(struct connection *connection, struct slice bytes, size_t *taken,
                     struct error *error);

/* SIZE_MAX for a stream. */
size_t connection_largest_datagram(const struct connection *connection);

/* Appends what the receiver has said to `heard`, even if it then fails because the receiver has
 * closed the connection or refused a datagram. Also passes on bytes that TLS holds. */
bool connection_check(struct connection *connection, struct buffer *heard, struct error *error);

/* What to wait for before the next check, or before the next send if there is `more_to_send`. */
struct pollfd connection_watch(const struct connection *connection, bool more_to_send);

/* Waits until there is something to check, and checks. */
bool connection_listen(struct connection *connection, struct buffer *heard, int64_t deadline,
                       struct error *error);

/* How many of the last bytes taken are in doubt; over TLS it errs high, and may exceed them all.
 * Over UDP, only connection_check lowers it. */
uint64_t connection_in_doubt(const struct connection *connection);

/* Says that no more will come, and gives the receiver until `deadline` to close its end. Fails if
 * the receiver objects, as one does that closes with bytes unread. */
bool connection_end(struct connection *connection, int64_t deadline, struct error *error);
