/*
 * Decides from a request's headers whether to refuse it as a loop, as coming from a web page, or
 * for its token.
 */
#pragma once

#include "input/input.h"
#include "library/web.h"

/* Gives 0, or the status of the refusal and the reason. */
unsigned http_guard_check(struct MHD_Connection *connection, const struct input *input,
                          struct error *error);
