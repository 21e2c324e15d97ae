/* Prints what the server sends to a `logpond tail`, through any number of restarts. */
#pragma once

#include "control/tail_protocol.h"

/* Returns true once nobody reads standard output any more. SIGPIPE must be ignored. */
bool tail_client_run(const char *state_dir, const struct tail_request *request,
                     struct error *error);
