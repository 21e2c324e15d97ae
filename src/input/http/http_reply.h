/* Sends the replies of an HTTP input. Both functions count the reply, and free its body. */
#pragma once

#include "input/http/push_protocol.h"
#include "input/stream/transport.h"
#include "library/web.h"

#define HTTP_REPLY_TEXT "text/plain; charset=utf-8"

struct http_reply {
    struct push_reply content;
    unsigned retry_after; /* in seconds, or 0 */
};

/* Returns false if the library refuses it. */
bool http_reply_queue(struct http_reply *reply, struct MHD_Connection *connection, bool is_last);

/*
 * Writes the reply straight to the transport, since libmicrohttpd cannot answer in the middle of a
 * body, which may never end, or before the TLS handshake. The connection must be closed after this.
 */
void http_reply_send_raw(struct http_reply *reply, struct transport *transport);
