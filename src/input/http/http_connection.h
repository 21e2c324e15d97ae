/* One connection to an http:// or https:// input, as a source of its reactor's intake.
 *
 * It reads the socket itself, so a proxy's header, TLS and a reload are as for any connection. The
 * plain text goes to libmicrohttpd through a socket pair, which exists only while requests come.
 * So an idle connection holds one descriptor and no buffer. */
#pragma once

#include "input/stream/logging_handler.h"

/* Takes over the descriptor, and frees itself when the connection ends. */
void http_connection_start(struct intake *intake, const struct connection_setup *setup);
