/* A named place in the spool. Everything from a cursor's position on is kept, across restarts.
 * Cursors belong to the spool, and any thread may call. */
#pragma once

#include "spool/spool.h"

struct cursor;

/* The cursor of that name, or a new one at the spool's end, saved before this returns. */
struct cursor *cursor_claim(struct spool *spool, const char *name, struct error *error);

/* Call once every sink has claimed its cursor. The others belong to sinks that have left the
 * configuration: each keeps the backlog it has, and says so, but holds nothing newer. */
void cursors_retire_unclaimed(struct spool *spool);

/* Lets go of everything before `position`; never moves back. It is saved within a second. */
void cursor_advance(struct cursor *cursor, uint64_t position);

uint64_t cursor_position(const struct cursor *cursor);

/* The position at which it was made. */
uint64_t cursor_born(const struct cursor *cursor);

/* How many records it keeps. */
uint64_t cursor_backlog(const struct cursor *cursor);
