/* The socket under a Logging_Handler, with TLS on it or without: plain text in, plain text out.
 * Nothing here blocks. What the kernel will not take waits, and goes when it can. */
#pragma once

#include "net/tls.h"
#include "reactor/reactor.h"

/* Starts as {.reactor, .fd}, and must not move. It does not close the descriptor. */
struct transport {
    struct reactor *reactor;
    int fd;
    bool ending;
    struct tls_session *tls;
    struct buffer outgoing;
    struct event_handler *writer;
};

void transport_start_tls(struct transport *transport, struct tls_context *context);

/* Turns what was received into plain text: `bytes` as they are, or with TLS, put into `scratch`. */
enum tls_status transport_decode(struct transport *transport, struct slice *bytes,
                                 struct buffer *scratch, struct error *error);

/* A peer that has gone shows when it is next read, so this reports nothing. */
void transport_send(struct transport *transport, struct slice plain);

/* Tells the peer, after what is waiting, that nothing more will be sent. */
void transport_end(struct transport *transport);

void transport_release(struct transport *transport);
