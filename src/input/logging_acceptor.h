/* The Logging_Acceptor: it accepts connections on one listening socket, and makes a
 * Logging_Handler for each. */
#pragma once

#include "input/intake.h"

/* The intake owns the acceptor, and the acceptor `fd`. Borrows `input`. */
void logging_acceptor_start(struct intake *intake, const struct input *input, int fd, bool is_tls);
