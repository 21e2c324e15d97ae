/* Lengths of time as people write them. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

/* Reads "500ms", "15m", "1h30m", "30 days", "2w", "1y", "hourly", "daily" or "weekly", of at most
 * 100 years, into microseconds. A month is 30 days, and a year 365. */
bool duration_parse(struct slice text, int64_t *duration, struct error *error);

struct duration_text {
    char text[24];
};

/* In its two largest units, such as "3d4h" or "250ms". */
struct duration_text duration_format(int64_t duration);
