/* Tells a sink that is slow from one that is late for a moment. All with the lock held. */
#pragma once

#include "spool/spool_internal.h"

/* From when on, on the steady clock, the cursor counts as behind if it does not move. NEVER if it
 * needs no sealed segment. */
int64_t lag_behind_from(const struct cursor *cursor);

/* For when datagrams can wait no longer for the reserve: marks the cursors that are behind, and
 * hold a part of it that another has passed. So the fastest sink is never slow, nor is the only
 * one. */
void lag_mark_slow(struct spool *spool);

/* A sink stays slow until it has caught up, so that datagrams do not wait for it again and again.
 */
void lag_clear_caught_up(struct spool *spool);

/* Whether the cursor is slow, and is to miss a segment of the reserve that another has passed. */
bool lag_is_passed_by(const struct cursor *cursor, const struct segment *segment);
