/* Reads a UDP or Unix datagram socket. */
#pragma once

#include "input/intake.h"

/* The intake owns the handler, and the handler owns `fd`. Borrows `input`. */
struct source *datagram_handler_start(struct intake *intake, const struct input *input, int fd,
                                      bool is_unix);
