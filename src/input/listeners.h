/* The listening sockets, each with its acceptor or datagram handler. A socket whose address stays
 * in the configuration stays open, through a reload and, by way of systemd, a restart. */
#pragma once

#include "config/problems.h"
#include "input/stream/logging_acceptor.h"

/* Who opened a socket. */
enum socket_source { SOCKET_OWN, SOCKET_STORED, SOCKET_ACTIVATED };

struct listener {
    const struct input *input; /* NULL until one claims the socket */
    struct endpoint endpoint;  /* as it is bound, with the port that the kernel picked */

    /* The rest is private. */
    struct endpoint_address address;
    struct endpoint_address asked; /* as it was configured, perhaps with port 0 */
    int fd;
    enum socket_source opened_by;
    struct source *source; /* if set, it owns `fd` */
    const struct input *proposed;
    enum scheme proposed_scheme;
};

/* Set `intake` and `dispatcher`, and zero the rest. */
struct listeners {
    struct intake *intake;
    struct dispatcher dispatcher;
    struct listener *items;
    size_t count;
};

/* Takes over a socket from the service manager, for an input to claim. Returns false, and leaves it
 * alone, if it is not one that listens. */
bool listeners_inherit(struct listeners *listeners, int fd, enum socket_source opened_by);

/* Finds or opens a socket for every address of the inputs. Returns false if it adds to `problems`.
 * Either way, one of the next two calls follows. */
bool listeners_propose(struct listeners *listeners, const struct input *inputs, size_t input_count,
                       struct problems *problems);

/*
 * Starts to serve the proposed sockets, logs the new addresses, and stops serving the sockets that
 * no input has claimed.
 */
void listeners_adopt(struct listeners *listeners);
void listeners_reject(struct listeners *listeners);

/*
 * The listener at which `connection` would arrive now, or NULL. If its port is no longer listened
 * on, a listener of the same kind on another port of the input `input_name` will do.
 */
const struct listener *listeners_find(const struct listeners *listeners,
                                      const struct source *connection, struct slice input_name);

/* Takes the connections that are waiting, and no more, as the server stops. Later ones are refused,
 * unless the sockets are `kept` for the next server. */
void listeners_stop_accepting(struct listeners *listeners, bool kept);

/* Lists the sockets that systemd would not pass again by itself. The caller frees the list. */
int *listeners_to_store(const struct listeners *listeners, size_t *count);

/* Closes only the sockets that have no source, since the intake closes the others. */
void listeners_free(struct listeners *listeners);
