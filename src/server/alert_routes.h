/* Which sinks an alert would reach. */
#pragma once

#include "server/configuration.h"

/* Gives for each sink, in the file's order, whether it takes the alert's test record once the rules
 * have run on that. The caller frees the array. */
bool *alert_routes_find(const struct configuration *configuration, const struct alert *alert);

/* Adds a doubt for each alert that no sink takes, or only one that discards it. */
void alert_routes_review(const struct configuration *configuration, struct problems *warnings);
