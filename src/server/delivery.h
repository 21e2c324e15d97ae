/* The sinks of a configuration, each running on its cursor. */
#pragma once

#include "server/configuration.h"
#include "spool/spool.h"

struct delivery;

/* Makes what the sinks need on this machine, and claims their cursors. Gives NULL if it adds to
 * `problems`. Borrows the configuration and the spool. */
struct delivery *delivery_prepare(const struct configuration *configuration, struct spool *spool,
                                  struct problems *problems);

bool delivery_start(struct delivery *delivery, struct error *error);

/* Gives the sinks a few seconds to take what is left, says what they did not, and frees them.
 * Returns false if one is stuck in a call that cannot be ended: its thread then lives on, with the
 * configuration and the spool in use. Accepts NULL. */
bool delivery_stop(struct delivery *delivery);
