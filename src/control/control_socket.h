/* The Unix socket through which commands reach the running server. Only the owner and the group can
 * open it, and only the owner and root may change anything.
 *
 * A request is one line: a command's name, and perhaps a space and an argument. The answer is the
 * digit 0 or 1, for done or failed, a newline, and text for the user. Then the server closes. */
#pragma once

#include "base/buffer.h"
#include "reactor/reactor.h"

#define CONTROL_DONE "0\n"
#define CONTROL_FAILED "1\n"

struct control_command {
    const char *name; /* NULL ends a table */
    bool changes;     /* it is not for those who may only read */
    /* Runs on the reactor. Returns whether it succeeded. */
    bool (*run)(void *context, const char *argument, struct buffer *answer);
    /* In place of `run`, for an answer that goes on. If it succeeds, the socket is its own to
     * answer on and to close. */
    bool (*adopt)(void *context, const char *argument, int fd, struct error *error);
};

struct control_socket;

/* For the caller to free. */
char *control_socket_path(const char *state_dir);

struct control_socket *control_socket_open(struct reactor *reactor, const char *state_dir,
                                           const struct control_command *commands, void *context,
                                           struct error *error);

/* Accepts NULL. */
void control_socket_close(struct control_socket *control);
