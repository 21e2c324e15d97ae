/* The `logpond tail` clients of a server, each served by a thread of its own. All calls are for the
 * reactor's thread. */
#pragma once

#include <sys/queue.h>

#include "pipeline/generations.h"
#include "reactor/reactor.h"

/* Set the first three members and zero the rest. */
struct tails {
    struct reactor *reactor;
    struct spool *spool;
    struct generations *generations;

    LIST_HEAD(, tail) list;
    size_t count;
};

/* Takes over the socket of a client whose request had that argument, unless it fails. */
bool tails_add(struct tails *tails, int fd, const char *argument, struct error *error);

/* After spool_finish, once the reactor has run for the last time. Clients that keep reading have up
 * to two seconds to take the last records. */
void tails_close(struct tails *tails);
