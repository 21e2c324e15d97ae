/* Resolves a URL, with libpq's service file and environment, into the addresses to try and the
 * certificate authorities to trust. libpq can walk through several hosts itself, but when it is
 * driven without blocking, nothing makes it leave one that accepts a connection and then says
 * nothing. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "library/postgresql.h"

/* NULL leaves a value as the URL has it. */
struct pg_target {
    char *host;
    char *address;
    char *port;
};

struct pg_targets {
    struct pg_target *items; /* at least one, in the URL's order */
    size_t count;
    int64_t timeout; /* for connecting to each */

    /* The rest is private. */
    const char *url;
    const char *password;
    const char *authorities;
    bool must_take_writes;
};

/* Waits for DNS. Borrows both strings; `password` may be NULL. */
struct pg_targets pg_targets_find(const char *url, const char *password, bool must_take_writes);
void pg_targets_free(struct pg_targets *targets);

/* Begins to connect to one of them, as PQconnectStart does. */
PGconn *pg_targets_dial(const struct pg_targets *targets, const struct pg_target *target);
