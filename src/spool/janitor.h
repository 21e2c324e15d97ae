/* The thread that frees segments and saves the cursors. It is apart from the syncer, so that
 * neither waits for the other's disk work. */
#pragma once

#include "spool/spool_internal.h"

/* Call these five with no lock. */
struct janitor *janitor_new(void);
bool janitor_start(struct spool *spool, struct error *error);
/* Frees what can go, on the calling thread. Does nothing unless the janitor runs. */
void janitor_free_segments(struct spool *spool);
/* Ends the thread if it runs, and then frees segments and saves the cursors once more. */
void janitor_stop(struct spool *spool);
void janitor_free(struct janitor *janitor);

/* Says that a segment may now be ready to be freed or thinned. */
void janitor_wake(struct spool *spool);

/* Lets another thread sleep until the next janitor_wake or the steady `deadline`. Unlocks
 * meanwhile. */
void janitor_await_wake(struct spool *spool, int64_t deadline);

/* Has the cursors saved within a second, or at once. */
void janitor_save_cursors_soon(struct spool *spool);
void janitor_save_cursors_now(struct spool *spool);
