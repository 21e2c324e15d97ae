/* A POSIX TZ rule such as "CET-1CEST,M3.5.0,M10.5.0/3", with the extensions of RFC 8536. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

enum zone_day_form {
    ZONE_DAY_OF_MONTH, /* Mm.w.d */
    ZONE_DAY_JULIAN,   /* Jn: from 1, never counting 29 February */
    ZONE_DAY_OF_YEAR   /* n: from 0 */
};

/* When in each year the clocks change. */
struct zone_change {
    enum zone_day_form form;
    int month;
    int week;       /* 5 is the last */
    int day;        /* of the week from Sunday, or of the year */
    int32_t second; /* after that day's midnight, by the clocks before the change */
};

struct zone_rule {
    int32_t standard; /* seconds east of UTC */
    int32_t daylight; /* the same as `standard` if the clocks never change */
    struct zone_change start;
    struct zone_change end;
};

bool zone_rule_parse(struct slice text, struct zone_rule *rule);

/* Seconds east of UTC at `time`, in microseconds since the epoch. */
int32_t zone_rule_offset_at(const struct zone_rule *rule, int64_t time);
