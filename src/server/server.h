/* The server from start to stop. */
#pragma once

#include "server/configuration.h"

/* Takes over the configuration, read from `path` or NULL, and serves until SIGTERM or SIGINT.
 * Returns false if it could not start, and has said why. */
bool server_run(struct configuration *configuration, const char *path);
