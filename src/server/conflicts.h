/* Mistakes that no one section shows: two listeners on one port, a sink that rotates another's
 * files, a sink that sends to this server, and an input that follows its output. */
#pragma once

#include "input/file/own_output.h"
#include "server/configuration.h"

/* Does not ask the resolver, and so misses a conflict behind a host's name. Sinks whose paths meet
 * in a way that does not show here are kept apart as they run: see sink/file/owner.h. */
void conflicts_find(const struct configuration *configuration, struct problems *problems);

/* All that the server writes, which no input may follow. */
struct own_output conflicts_own_output(const struct configuration *configuration);
