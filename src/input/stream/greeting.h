/* What comes before a connection's records: perhaps a proxy's header. It settles who the sender is,
 * and whether it may send. It does no I/O. */
#pragma once

#include "input/input.h"

/* Starts as {.peer = the socket's}. */
struct greeting {
    struct address peer; /* afterwards, the client's if a trusted proxy named one */
    bool header_seen;
    struct buffer held;
};

enum greeting_result { GREETING_UNFINISHED, GREETING_DONE, GREETING_REFUSED };

/* After GREETING_DONE, `bytes` is what followed the greeting, valid until greeting_release. Empty
 * `bytes` mean that the stream has ended. A refusal has been reported. */
enum greeting_result greeting_feed(struct greeting *greeting, const struct input *input,
                                   struct slice *bytes);

/* Takes back the bytes that greeting_feed gave, to give them again with the next. */
void greeting_hold(struct greeting *greeting, struct slice bytes);

void greeting_release(struct greeting *greeting);
