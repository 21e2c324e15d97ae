/* Opens the sockets of every input, and gives each to an acceptor or a datagram handler. */
#pragma once

#include "config/problems.h"
#include "input/intake.h"

/* Opens all of them and says where it listens, or none, with each failure in `problems`. */
bool listeners_start(struct intake *intake, const struct input *inputs, size_t input_count,
                     struct problems *problems);
