/* Which sinks an alert would reach. */
#pragma once

#include "server/configuration.h"

/*
 * Returns one flag for each sink, in the file's order: whether the sink takes the alert's test
 * record after the rules have run on it. The caller frees the array.
 */
bool *alert_routes_find(const struct configuration *configuration, const struct alert *alert);

/* Adds a warning for each alert that no sink takes. A discard sink does not count. */
void alert_routes_review(const struct configuration *configuration, struct problems *warnings);
