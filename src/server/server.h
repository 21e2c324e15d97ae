/* The server from start to stop. */
#pragma once

#include "server/configuration.h"

/* Takes over the configuration, read from `path` or NULL, and serves until SIGTERM or SIGINT.
 * Returns false if it could not start, and has said why. Diagnostics often end in a log, so the web
 * page's token is among them only if `shows_token`. */
bool server_run(struct configuration *configuration, const char *path, bool shows_token);
