/* A socket to a receiver, with TLS on it if the scheme says so. Only opening and ending wait.
 *
 * After a failure, only connection_progress and connection_close may be called. The error's code is
 * then EPROTO if TLS failed, and ESHUTDOWN if the receiver closed the connection in good order. */
#pragma once

#include <poll.h>

#include "net/tls.h"
#include "sink/syslog/dial.h"

struct connection;

/* Borrows `to`. `tls` is for the schemes that need it. */
struct connection *connection_open(const struct endpoint *to, struct tls_context *tls,
                                   struct sink_link *link, struct error *error);

/* Drops the bytes that are still on the way, since they will be sent again. */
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

/* Over TCP, bytes have arrived once the receiver's machine acknowledges them. A datagram counts
 * as arrived once it is sent, since nothing more can be known. */
struct connection_progress {
    uint64_t
        /* How many of the bytes taken have not arrived. Over TLS this errs high, and may exceed
         * them all. */
        on_the_way;
    uint64_t arrived;      /* bytes on the wire, useful only as a sign of progress */
    bool is_receiver_full; /* the receiver's machine answers, but has no room for more */
};

struct connection_progress connection_progress(const struct connection *connection);

/* Says that no more will come, and gives the receiver until `deadline` to close its end. Fails if
 * the receiver objects, as one does that closes with bytes unread. */
bool connection_end(struct connection *connection, int64_t deadline, struct error *error);

/* Ends a stream, to learn whether the receiver reads it: only then can it close its own end. */
bool connection_is_read(struct connection *connection, int64_t deadline);
