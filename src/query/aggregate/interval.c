#include "query/aggregate/interval.h"

#include <sys/param.h>

#include "base/duration.h"
#include "record/time/calendar.h"

#define FIRST_MONDAY (4 * DAY)

/* Today's zones all differ from UTC by a multiple of this. */
#define ZONE_STEP (15 * MINUTE)

static bool has_unit(struct slice text, const char *unit)
{
    for (; text.length; text = slice_after(text, 1)) {
        if (slice_is_keyword(slice_head(text, strlen(unit)), unit))
            return true;
    }
    return false;
}

bool interval_parse(struct slice text, struct interval *interval, struct error *error)
{
    *interval = (struct interval){0};
    if (!duration_parse(text, &interval->length, error))
        return false;
    int64_t length = interval->length;
    if (has_unit(text, "mo") && length % (30 * DAY) == 0)
        interval->months = (int)(length / (30 * DAY));
    else if (has_unit(text, "y") && !has_unit(text, "d") && length % (365 * DAY) == 0)
        interval->months = (int)(length / (365 * DAY)) * 12;
    return length > 0 || error_set(error, "an interval cannot be empty; write one like 5m or 1d");
}

int64_t interval_grain(struct interval interval)
{
    int64_t divisor = ZONE_STEP;
    for (int64_t rest = interval.length; rest;) {
        int64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return divisor;
}

static int64_t round_down(struct interval interval, int64_t local)
{
    if (interval.months) {
        struct civil_time date = calendar_from_time(local);
        int month = (date.year * 12 + date.month - 1) / interval.months * interval.months;
        return calendar_days(month / 12, month % 12 + 1, 1) * DAY;
    }
    int64_t origin = interval.length % (7 * DAY) ? 0 : FIRST_MONDAY;
    return origin + calendar_floor(local - origin, interval.length) * interval.length;
}

int64_t interval_start(struct interval interval, const struct zone *zone, int64_t time)
{
    int64_t grain = interval_grain(interval);
    time = calendar_floor(time, grain) * grain;
    /* Historical zone offsets are rounded to the grain, so that intervals start on it there too. */
    int64_t offset = calendar_floor(zone_offset_at(zone, time) * SECOND, grain) * grain;
    int64_t local = round_down(interval, time + offset);
    /* The hour that the clocks repeat has short intervals of its own, and lengthens a long one. */
    int64_t start = local - offset;
    if (interval.length > HOUR && start > CALENDAR_EARLIEST)
        start = zone_local_to_time(zone, local, start - DAY);
    return MAX(start, CALENDAR_EARLIEST);
}

/* Where the clocks are put back, a time between the two could be in an earlier interval. */
bool interval_holds_all(struct interval interval, const struct zone *zone, int64_t first,
                        int64_t last)
{
    return zone_offset_at(zone, first) == zone_offset_at(zone, last) &&
           interval_start(interval, zone, first) == interval_start(interval, zone, last);
}

int64_t interval_next(struct interval interval, const struct zone *zone, int64_t start)
{
    /* No interval is shorter than this, but for one in which the clocks are put forward. */
    int64_t shortest = interval.months ? interval.months * (28 * DAY) : interval.length;
    int64_t step = interval.months ? DAY : interval_grain(interval);
    if (interval.length > HOUR)
        shortest -= HOUR;
    for (int64_t time = start + shortest; time <= CALENDAR_LATEST; time += step) {
        int64_t next = interval_start(interval, zone, time);
        if (next > start)
            return next;
        step = MAX(step, MIN(interval.length, ZONE_STEP));
    }
    return NEVER;
}
