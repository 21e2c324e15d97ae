/* Times as people type them to say where a search starts or ends. */
#pragma once

#include "record/time/zone.h"

/* Reads, in any letter case:
 *
 *     now
 *     15m, -15m, 2 hours ago          that long before now
 *     today, yesterday, 2026-03-04    the start of that day, unless a clock time follows
 *     03:12, 3:12:45                  the last time that the clock read so
 *     2026-03-04T05:06:07.25+01:00    where the seconds and the zone are optional
 */
bool spoken_time_parse(struct slice text, const struct zone *zone, int64_t now, int64_t *time,
                       struct error *error);
