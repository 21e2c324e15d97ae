/* Time cut into equal periods that follow a zone's clocks: days start at its midnight, and weeks
 * on Monday. */
#pragma once

#include "record/time/zone.h"

struct period {
    int64_t start;
    int64_t end;
};

/* The one that `time` is in. */
struct period period_around(int64_t time, int64_t length, const struct zone *zone);
