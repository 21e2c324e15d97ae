/* How old a record really is. Retention asks here, and never subtracts from the wall clock, which
 * may be wrong now or may have been wrong when the record was received. Any thread may call. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct timeline;

/* `state_dir` is NULL if nothing is to be stored. */
struct timeline *timeline_open(const char *state_dir, struct error *error);

/* Accepts NULL. */
void timeline_close(struct timeline *timeline);

/* The least time that can have passed since the wall clock last showed any time from `first` to
 * `last`. It grows with the steady clock, and at once when a jump of the clock is believed. */
int64_t timeline_age(struct timeline *timeline, int64_t first, int64_t last);
