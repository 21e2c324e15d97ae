/* Clients of other protocols that come to a log port by mistake. What they send first is no record,
 * and often holds a password. It does no I/O. */
#pragma once

#include "base/error.h"
#include "input/stream/frame_output.h"
#include "input/stream/protocol.h"

/* Judges a connection's first bytes. With MATCH, it appends any answer that the client should get,
 * and sets the error, which quotes none of the bytes. An ended stream never gives PARTIAL. */
enum match foreign_client_detect(struct slice bytes, enum stream_state state, struct buffer *answer,
                                 struct error *error);

/* As foreign_client_detect, but it looks only for HTTP. */
enum match foreign_client_detect_http(struct slice bytes, enum stream_state state,
                                      struct buffer *answer, struct error *error);
