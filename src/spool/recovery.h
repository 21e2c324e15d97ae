/* Builds the spool's state from its folder, as a stop, a crash or a bad disk left it. Nothing is
 * changed until every file has been seen to be of a version that this release reads. */
#pragma once

#include "spool/spool_internal.h"

/* Call it with no lock, before the spool's threads start. */
bool recovery_run(struct spool *spool, struct error *error);
