/* What the web server needs of the rest. The callbacks run on the reactor. */
#pragma once

#include "reactor/reactor.h"
#include "spool/spool.h"
#include "status/status.h"

struct web_sources {
    struct reactor *reactor;
    struct spool *spool;
    void *context;
    /* Fills in a zeroed status. */
    void (*survey)(void *context, struct status *status);
    /* Lends the path of that SQLite sink, or for NULL the first. Fails with ENOENT if there is none
     * at all. */
    const char *(*find_database)(void *context, const char *sink, struct error *error);
};
