/* Decides from its headers whether a request may be heard at all. */
#pragma once

#include "input/input.h"
#include "library/web.h"

/* Gives 0, or the status of the refusal and the reason. */
unsigned http_guard_check(struct MHD_Connection *connection, const struct input *input,
                          struct error *error);
