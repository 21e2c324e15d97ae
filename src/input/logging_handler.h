/* The Logging_Handler: it reads one connection, cuts whole frames, and adds them to the turn's
 * batch. Between reads it holds a buffer only for an unfinished frame. */
#pragma once

#include "base/address.h"
#include "input/intake.h"

/* The handler owns `fd`, and frees itself when the connection ends. Borrows `input`. */
void logging_handler_start(struct intake *intake, const struct input *input, int fd,
                           const struct address *peer);
