/* A process that runs a command, in a session and process group of its own. It starts with three
 * descriptors, default signal handling and the descriptor limit that the server was given, and
 * knows nothing of the server's service manager. Its standard output is discarded. */
#pragma once

#include <sys/types.h>

#include "sink/program/command.h"

struct child {
    pid_t pid;
    int ended_fd;  /* readable once it has ended */
    int stderr_fd; /* the other end of its standard error; it does not block */
};

/* The child reads its standard input from a file that holds `input`, so it need not read at all,
 * and never gets half a record, whatever becomes of the server. A program that the kernel cannot
 * run shows as status 127, with the cause on standard error. */
bool child_start(struct child *child, const struct command *command, struct slice input,
                 struct error *error);

/* Whether it exited with status 0. It must have ended. */
bool child_has_succeeded(const struct child *child);

/* Ends its whole group: SIGTERM, and SIGKILL once it has ended or had a moment to. */
void child_kill(const struct child *child);

/* Frees a child that has ended or been killed, and gives its status as waitpid does. */
int child_reap(const struct child *child);
