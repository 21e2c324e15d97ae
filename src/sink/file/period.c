#include "sink/file/period.h"

#include "record/time/calendar.h"

#define FIRST_MONDAY (4 * DAY)

struct period period_around(int64_t time, int64_t length, const struct zone *zone)
{
    int64_t offset = zone_offset_at(zone, time) * SECOND;
    int64_t local = calendar_floor(time + offset - FIRST_MONDAY, length) * length + FIRST_MONDAY;
    struct period period = {local - offset, local + length - offset};
    if (length <= HOUR)
        return period;
    /* A change of the clocks stretches or shortens it. Of a time that comes twice, the first
     * counts. */
    int64_t start = zone_local_to_time(zone, local, period.start - DAY);
    int64_t end = zone_local_to_time(zone, local + length, period.end - DAY);
    return start <= time && time < end ? (struct period){start, end} : period;
}
