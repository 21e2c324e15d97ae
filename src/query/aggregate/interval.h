/* The intervals of `every`, which start at round times of the local clock: days at midnight, weeks
 * on Monday, and months and years on their first day. */
#pragma once

#include "record/time/zone.h"

struct interval {
    int64_t length; /* nominal, for days and longer; 0 for no interval at all */
    int months;     /* if not 0, so many months of the calendar */
};

bool interval_parse(struct slice text, struct interval *interval, struct error *error);

/* Returns a step such that no interval starts between two of its multiples, counted from the
 * epoch. */
int64_t interval_grain(struct interval interval);

/* When the interval that holds `time` starts. */
int64_t interval_start(struct interval interval, const struct zone *zone, int64_t time);

/* Whether all the times from `first` to `last` are surely in one interval. */
bool interval_holds_all(struct interval interval, const struct zone *zone, int64_t first,
                        int64_t last);

/* When the interval after the one from `start` starts, or NEVER after the year 9999. */
int64_t interval_next(struct interval interval, const struct zone *zone, int64_t start);
