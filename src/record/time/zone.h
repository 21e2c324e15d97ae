/* Time zones. The C library knows one zone for the whole process, and takes a lock to use it; here
 * any thread can use any zone at the cost of a table look-up.
 *
 * Zones are immutable and last as long as the process. Any thread may call. */
#pragma once

#include <stdint.h>

#include "base/error.h"
#include "base/slice.h"

struct zone;

/* The server's: $TZ (a name, a path or a POSIX rule), else /etc/localtime, else UTC. */
const struct zone *zone_local(void);

/* Takes "Europe/Berlin" in any letter case, "UTC", "+02:00", a POSIX rule with daylight time, or
 * ":/path/of/a/file". Reads the zone's file, from $TZDIR if that is set, on first use. */
const struct zone *zone_find(struct slice name, struct error *error);

/* For a sender's text: only a name like "Europe/Berlin", spelled just as the zone folder has it, so
 * that the zones kept are few. NULL for anything else. */
const struct zone *zone_of_place(struct slice name);

/* A name by which zone_find gives the same zone on a later run, even if the server's has changed.
 * A file that is no link into the zone folder goes by its path, and so follows its contents. */
const char *zone_name(const struct zone *zone);

/* Seconds east of UTC at `time`, in microseconds since the epoch. */
int32_t zone_offset_at(const struct zone *zone, int64_t time);

/* The time at which the zone's clocks read `local`, itself counted as if it were UTC. Where they
 * read it twice, the one nearer to `near`; where they skipped it, by the offset before the gap. */
int64_t zone_local_to_time(const struct zone *zone, int64_t local, int64_t near);
