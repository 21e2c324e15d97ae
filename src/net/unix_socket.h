/* Binds and connects Unix sockets by their path. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/*
 * Makes a non-blocking socket of that type at `path`. It replaces a socket that a dead process left
 * there, but no other file. Returns -1 with errno.
 */
int unix_socket_bind(const char *path, int type, mode_t mode);

/* Connects to the socket at `path`. Returns -1 with errno. */
int unix_socket_connect(const char *path, int type);

/* Sets the error, with a fix, for a unix_socket_bind that failed with `error->code`. */
void unix_socket_explain(struct error *error, const char *path);
