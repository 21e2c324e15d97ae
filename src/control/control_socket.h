/* The Unix socket through which commands reach the running server. Only the owner and the group can
 * open it, and only the owner and root may change anything.
 *
 * A request is one line: a command's name, and perhaps a space and an argument. The answer is the
 * digit of its outcome, a newline, and text for the user. Then the server closes. */
#pragma once

#include "base/buffer.h"
#include "reactor/reactor.h"

/* The numbers are the commands' exit statuses. */
enum control_outcome { CONTROL_DONE, CONTROL_FAILED, CONTROL_BAD_CONFIGURATION };

static inline struct slice control_outcome_line(enum control_outcome outcome)
{
    static const char *const lines[] = {"0\n", "1\n", "2\n"};
    return slice_from_text(lines[outcome]);
}

struct control_command {
    const char *name; /* NULL ends a table */
    bool changes;     /* only root and the server's own user may run it */
    /* Runs on the reactor. */
    enum control_outcome (*run)(void *context, const char *argument, struct buffer *answer);
    /* Used in place of `run` for an answer that streams. On success it owns the socket, and must
     * answer on it and close it. */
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
