/* The times that logging libraries put in JSON. */
#pragma once

#include "record/time/timestamp.h"

enum json_time_kind {
    JSON_TIME_NONE,
    JSON_TIME_LOCAL, /* it has no zone, so the reader's was assumed */
    JSON_TIME_EXACT
};

/* Takes text that is all one time, as loose_time.h reads it, or any JSON number that counts
 * seconds, milliseconds, microseconds or nanoseconds since the epoch. A number must fall in the
 * years 2001 to 2286, which tells its unit and keeps most durations out. Digits past the
 * microsecond are cut. Leaves `time` alone if there is none. */
enum json_time_kind json_time_parse(const struct timestamp_reader *reader, struct slice text,
                                    int64_t *time);
