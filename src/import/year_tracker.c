#include "import/year_tracker.h"

#include <stdlib.h>

#include "record/reading.h"
#include "record/time/calendar.h"

enum { YEAR_DAYS = 366, MOST_DAYS_BACK = 31, HOME_LIFE = 4, ANY_LEAP_YEAR = 2000 };

int64_t year_tracker_noon(struct tracked_day day)
{
    return calendar_days(day.year, day.month, day.day) * DAY + DAY / 2;
}

/* As if every year were a leap year, since the first pass does not know which are. */
static int64_t days_between(struct tracked_day from, struct tracked_day to)
{
    return (int64_t)(to.year - from.year) * YEAR_DAYS +
           calendar_days(ANY_LEAP_YEAR, to.month, to.day) -
           calendar_days(ANY_LEAP_YEAR, from.month, from.day);
}

/* Gives the day the year that puts it at most a month before `earlier`. */
static struct tracked_day placed_after(struct tracked_day earlier, struct tracked_day day)
{
    for (day.year = earlier.year - 1; days_between(earlier, day) < -MOST_DAYS_BACK;)
        day.year++;
    return day;
}

/* "Mar  4" or "2026-03-04". The year is 0 if there is none. */
static bool read_date(struct slice text, struct tracked_day *date)
{
    *date = (struct tracked_day){0};
    if (decimal_span(text) == 4) {
        if (!reading_take_number(&text, 4, &date->year) || !reading_take(&text, '-') ||
            !reading_take_number(&text, 2, &date->month) || !reading_take(&text, '-'))
            return false;
    } else {
        struct slice name = reading_take_letters(&text);
        for (int month = 1; month <= 12 && name.length == 3; month++) {
            if (slice_is_keyword(name, calendar_month_abbreviation(month)))
                date->month = month;
        }
        reading_take_blanks(&text);
    }
    return reading_take_number(&text, 2, &date->day) &&
           calendar_is_date(ANY_LEAP_YEAR, date->month, date->day);
}

/* The word after the clock, which in syslog's files is the host. */
static struct slice host_of(struct slice line)
{
    const char *end = line.data + line.length;
    const char *colon = memchr(line.data, ':', line.length);
    const char *gap = colon ? memchr(colon, ' ', (size_t)(end - colon)) : NULL;
    const char *next = gap ? memchr(gap + 1, ' ', (size_t)(end - gap - 1)) : NULL;
    return gap ? slice_between(gap, next ? next : end) : slice_head(line, 0);
}

static void move_to(struct year_tracker *tracker, struct tracked_day date, struct slice line)
{
    if (tracker->last.month == 0) {
        date.year = tracker->last.year;
        tracker->first = tracker->last = date;
        return;
    }
    struct tracked_day back = placed_after(tracker->home_life ? tracker->home : date, date);
    if (tracker->home_life && llabs(days_between(tracker->home, back)) <= 1) {
        tracker->home_life = 0;
        tracker->last = back;
        return;
    }
    date = placed_after(tracker->last, date);
    /* A clock that was never set starts at New Year. */
    bool may_stray = (date.month == 1 && date.day == 1) ||
                     !slice_equals(host_of(line),
                                   host_of((struct slice){tracker->start, tracker->start_length}));
    if (tracker->home_life) {
        tracker->home_life--;
    } else if (may_stray && llabs(days_between(tracker->last, date)) > 2) {
        tracker->home = tracker->last;
        tracker->home_life = HOME_LIFE;
    }
    tracker->last = date;
}

bool year_tracker_follow(struct year_tracker *tracker, struct slice line)
{
    if (reading_take(&line, '<')) {
        line = slice_after(line, decimal_span(line));
        reading_take(&line, '>');
    }
    reading_take(&line, '[');
    line = slice_head(line, sizeof tracker->start);
    size_t date_length = tracker->written_year ? strlen("2026-03-04") : strlen("Mar  4");
    bool moves = false;
    if (tracker->start_length < date_length ||
        !slice_starts_with(line, (struct slice){tracker->start, date_length})) {
        struct tracked_day date;
        if (!read_date(line, &date) || !memchr(line.data, ':', line.length))
            return false;
        tracker->written_year = date.year;
        tracker->lacks_years |= date.year == 0;
        moves = date.month != tracker->last.month || date.day != tracker->last.day;
        if (moves)
            move_to(tracker, date, line);
    }
    memcpy(tracker->start, line.data, line.length);
    tracker->start_length = line.length;
    return moves;
}

/* Gives the first line's year that puts `day` as late as possible without passing `limit`. Sets
 * `distance` to the time from that day to `limit`. */
static int first_year_before(struct tracked_day day, int64_t limit, int64_t *distance)
{
    int later_years = day.year;
    for (day.year = calendar_from_time(limit).year; year_tracker_noon(day) > limit;)
        day.year--;
    *distance = limit - year_tracker_noon(day);
    return day.year - later_years;
}

int year_tracker_first_year(const struct year_tracker *tracker, int64_t age, int64_t named_date)
{
    if (tracker->written_year && !tracker->home_life)
        return tracker->written_year - tracker->last.year;
    int64_t limit = age + YEAR_TRACKER_SLACK;
    int64_t distance = 0;
    /* A copy may have lost its age. The name has the day on which the file began, or else a day
     * near its end. */
    if (named_date < limit - HALF_A_YEAR) {
        int year = first_year_before(tracker->first, named_date + DAY, &distance);
        struct tracked_day end = tracker->last;
        end.year += year;
        if (distance <= 2 * DAY && year_tracker_noon(end) <= limit)
            return year;
        limit = named_date + HALF_A_YEAR;
    }
    int year = first_year_before(tracker->last, limit, &distance);
    if (!tracker->home_life)
        return year;
    /* The last lines may be strays. The age is nearer to the true end. */
    int64_t home_distance = 0;
    int home_year = first_year_before(tracker->home, limit, &home_distance);
    return home_distance < distance ? home_year : year;
}
