/* For `logpond check`: looks for all that would stop a start. It takes no port and changes nothing,
 * so a server may be running. */
#pragma once

#include "server/configuration.h"

/* Starts zeroed. */
struct findings {
    struct problems mistakes;
    /*
     * Problems that do not stop a start, or stop it only for this user, outside systemd or for the
     * moment.
     */
    struct problems warnings;
};

/* Gives NULL if it adds to the mistakes. Values that this user may not read are left zero. */
struct configuration *preflight_load(const char *path, struct findings *findings);

/* preflight_listen.c. `is_running` says whether this configuration's server holds ports now. */
void preflight_listen(const struct endpoint *endpoint, struct ini_place place, bool is_running,
                      struct findings *findings);

/* preflight_state.c */
bool preflight_state(const struct configuration *configuration, struct error *error);
