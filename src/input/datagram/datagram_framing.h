/* Cuts a datagram of text into frames. It is one record, line ends and all, unless it plainly is
 * several: counted frames that fill it, JSON objects, or lines that each start a syslog record.
 * The time taken is linear in its length. */
#pragma once

#include "input/stream/frame_output.h"

/* A local datagram is one call of syslog(3), so no line of its message starts another record. */
void datagram_framing_cut(struct slice bytes, bool is_local, struct frame_output *output);
