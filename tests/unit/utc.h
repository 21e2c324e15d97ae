/* Times for tests, written as a calendar shows them. */
#pragma once

#include "record/time/calendar.h"

/* Microseconds since the epoch, taking `civil` as UTC. */
static inline int64_t utc_time(struct civil_time civil)
{
    return calendar_days(civil.year, civil.month, civil.day) * DAY + civil.hour * HOUR +
           civil.minute * MINUTE + civil.second * SECOND + civil.microsecond;
}
