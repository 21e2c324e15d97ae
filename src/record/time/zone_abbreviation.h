/* The short names that senders write for zones, such as "UTC", "CEST" and "IST". */
#pragma once

#include "record/time/zone.h"

/* Only upper case counts, so that hosts named "cet" or "West" stay hosts. */
bool zone_abbreviation_is_known(struct slice name);

/* Seconds east of UTC. Of several meanings, takes the one that `zone` has in the year around
 * `time`, else the one that prevails. Fails if that leaves none. */
bool zone_abbreviation_offset(struct slice name, const struct zone *zone, int64_t time,
                              int32_t *offset);
