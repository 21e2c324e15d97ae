/* Mistakes that no one section shows: two listeners on one port, a sink that rotates another's
 * files, and a sink that sends to this server. */
#pragma once

#include "server/configuration.h"

/* Goes by what is written, and asks neither the resolver nor the file system. So it misses a
 * conflict behind a host's name or a link. */
void conflicts_find(const struct configuration *configuration, struct problems *problems);
