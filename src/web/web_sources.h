/* What the web server needs from the rest of the server. The callbacks run on the reactor. */
#pragma once

#include "query/source.h"
#include "reactor/reactor.h"
#include "spool/spool.h"
#include "status/status.h"

struct generations;

struct web_sources {
    struct reactor *reactor;
    struct spool *spool;
    struct generations *generations;
    void *context;
    /* Fills in a zeroed status. */
    void (*survey)(void *context, struct status *status);
    /* Lends the address of that sink's source, or for NULL the first. Fails with ENOENT if no sink
     * can be searched. */
    bool (*find_source)(void *context, const char *sink, struct source_address *address,
                        struct error *error);
    /* When the oldest record that the sink lacks was received, or NEVER if it keeps up. */
    int64_t (*behind_since)(void *context, const char *sink);
};
