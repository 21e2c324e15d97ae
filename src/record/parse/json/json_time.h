/* The times that logging libraries put in JSON. */
#pragma once

#include "record/time/timestamp.h"

/* Takes text that is all one time, as loose_time.h reads it, or any JSON number that counts
 * seconds, milliseconds, microseconds or nanoseconds since the epoch. A number must fall in the
 * years 2001 to 2286, which tells its unit and keeps most durations out. Digits past the
 * microsecond are cut. Leaves `time` alone if it returns false. */
bool json_time_parse(const struct timestamp_reader *reader, struct slice text, int64_t *time);
