/* Judges how far behind the sinks are, and tells one that is slow from one that is late for a
 * moment. */
#pragma once

#include "spool/cursor_list.h"

/* The time on the steady clock from which the cursor counts as behind if it does not move. NEVER if
 * it needs no sealed segment. */
int64_t lag_behind_from(const struct spool *spool, const struct cursor *cursor);

/* Marks as slow the cursors that are behind, and hold a part of the reserve that another has
 * passed. So the fastest sink is never slow, nor is the only one. Call it when datagrams can wait
 * no longer. */
void lag_mark_slow(struct spool *spool);

/* A sink stays slow until it has caught up, so that datagrams do not keep waiting for it. */
void lag_clear_caught_up(struct spool *spool);

/* Whether the cursor is slow, and is to miss a segment of the reserve that another has passed. */
bool lag_is_passed_by(const struct spool *spool, const struct cursor *cursor,
                      const struct segment *segment);

/* Adds to the error which sink holds the longest backlog. A stuck sink comes before any other. */
void lag_name_worst(const struct spool *spool, struct error *error);
