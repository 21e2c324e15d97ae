/* A zone's offsets through time, as a TZif file (RFC 8536) gives them. */
#pragma once

#include "record/time/zone_rule.h"

struct zone_transition {
    int64_t second; /* since the epoch */
    int32_t offset; /* from then on */
};

/* A zeroed table is UTC, and one with only a rule follows it at all times. */
struct zone_table {
    struct zone_transition *transitions; /* in order of time */
    size_t count;
    int32_t first_offset;  /* before the first transition */
    struct zone_rule rule; /* from the last transition on */
};

/* On success the caller owns `transitions`. Leap seconds are ignored. */
bool zone_table_parse(struct slice file, struct zone_table *table);

/* Seconds east of UTC at `time`, in microseconds since the epoch. */
int32_t zone_table_offset_at(const struct zone_table *table, int64_t time);
