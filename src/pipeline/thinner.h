/* The thread that thins the spool's backlog down to what the sinks that hold it may take. */
#pragma once

#include "pipeline/generations.h"

struct thinner;

/* Borrows its arguments. */
struct thinner *thinner_start(struct spool *spool, struct generations *generations,
                              struct error *error);

/* Call it after spool_finish, which ends the thread. Accepts NULL. */
void thinner_stop(struct thinner *thinner);
