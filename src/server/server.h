/* The server from start to stop. */
#pragma once

#include "server/configuration.h"

/* Serves until SIGTERM or SIGINT. Returns false if it could not start: what has a place in the
 * configuration is then in `problems`, and the rest has been reported. */
bool server_run(const struct configuration *configuration, struct problems *problems);
