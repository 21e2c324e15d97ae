/* How old a record really is. Retention asks here, and never subtracts from the wall clock, which
 * may be wrong now or may have been wrong when the record was received. Any thread may call.
 *
 * This watches the clocks, and keeps what eras.h makes of them in the state-dir. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct timeline;

/* `state_dir` is NULL if nothing is to be stored, and the clock is then taken to be right at first.
 * A file that is damaged or cannot be written is no failure, but one of a later version is. */
struct timeline *timeline_open(const char *state_dir, struct error *error);

/* Fails where timeline_open would refuse what is stored. Changes nothing. */
bool timeline_probe(const char *state_dir, struct error *error);

/* Accepts NULL. */
void timeline_close(struct timeline *timeline);

/* The least time that can have passed since the wall clock last showed any time from `first` to
 * `last`. It grows with the steady clock, and at once when the length of a stop is believed. So a
 * later stamp may be the older one. */
int64_t timeline_age(struct timeline *timeline, int64_t first, int64_t last);

/* The same for `keep`. It also tells the admin when doubt about the clock holds deleting back. */
int64_t timeline_age_for_keep(struct timeline *timeline, int64_t first, int64_t last);

/* Gives a time after `stamp`, or NEVER. Up to that time, ages change smoothly: a stamp that is
 * later by some amount is no older, and is younger by at most that amount. */
int64_t timeline_next_edge(struct timeline *timeline, int64_t stamp);

/* Reads the clocks now, as it does by itself when the kernel reports a step. Called as records
 * arrive, it catches a step that is not reported, as in some sandboxes. Does not block. */
void timeline_observe(struct timeline *timeline);

/* Has the clocks read each second for `duration`. It is for a sink that has failed, and so
 * cannot call timeline_observe as records arrive. */
void timeline_watch_closely(struct timeline *timeline, int64_t duration);
