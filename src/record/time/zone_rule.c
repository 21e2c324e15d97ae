#include "record/time/zone_rule.h"

#include <ctype.h>

#include "record/reading.h"
#include "record/time/calendar.h"

enum { HOUR_SECONDS = 3600, USUAL_CHANGE = 2 * HOUR_SECONDS, LAST_CHANGE_HOUR = 167 };

static bool take_between(struct slice *text, int least, int most, int *number)
{
    return reading_take_number(text, 3, number) && *number >= least && *number <= most;
}

/* "CET" or "<+03>". */
static bool take_abbreviation(struct slice *text)
{
    bool quoted = reading_take(text, '<');
    size_t length = 0;
    for (; length < text->length; length++) {
        unsigned char byte = (unsigned char)text->data[length];
        if (!isalpha(byte) && !(quoted && (isdigit(byte) || byte == '+' || byte == '-')))
            break;
    }
    *text = slice_after(*text, length);
    return length >= 3 && (!quoted || reading_take(text, '>'));
}

/* [+-]h[:m[:s]] */
static bool take_duration(struct slice *text, int most_hours, int32_t *duration)
{
    bool negative = !reading_take(text, '+') && reading_take(text, '-');
    int count = 0;
    if (!take_between(text, 0, most_hours, &count))
        return false;
    int32_t seconds = count * HOUR_SECONDS;
    for (int unit = 60; unit > 0 && reading_take(text, ':'); unit /= 60) {
        if (!take_between(text, 0, 59, &count))
            return false;
        seconds += count * unit;
    }
    *duration = negative ? -seconds : seconds;
    return true;
}

/* POSIX counts westwards. */
static bool take_offset(struct slice *text, int32_t *offset)
{
    int32_t west = 0;
    if (!take_duration(text, 24, &west))
        return false;
    *offset = -west;
    return true;
}

static bool take_day(struct slice *text, struct zone_change *change)
{
    if (reading_take(text, 'M')) {
        change->form = ZONE_DAY_OF_MONTH;
        return take_between(text, 1, 12, &change->month) && reading_take(text, '.') &&
               take_between(text, 1, 5, &change->week) && reading_take(text, '.') &&
               take_between(text, 0, 6, &change->day);
    }
    bool julian = reading_take(text, 'J');
    change->form = julian ? ZONE_DAY_JULIAN : ZONE_DAY_OF_YEAR;
    return take_between(text, julian ? 1 : 0, 365, &change->day);
}

static bool take_change(struct slice *text, struct zone_change *change)
{
    change->second = USUAL_CHANGE;
    return reading_take(text, ',') && take_day(text, change) &&
           (!reading_take(text, '/') || take_duration(text, LAST_CHANGE_HOUR, &change->second));
}

bool zone_rule_parse(struct slice text, struct zone_rule *rule)
{
    *rule = (struct zone_rule){0};
    if (!take_abbreviation(&text) || !take_offset(&text, &rule->standard))
        return false;
    rule->daylight = rule->standard;
    if (text.length == 0)
        return true;

    rule->daylight += HOUR_SECONDS;
    if (!take_abbreviation(&text))
        return false;
    if (text.length && text.data[0] != ',' && !take_offset(&text, &rule->daylight))
        return false;
    /* POSIX leaves missing dates open; C libraries take those of the United States. */
    if (text.length == 0)
        text = SLICE(",M3.2.0,M11.1.0");
    return take_change(&text, &rule->start) && take_change(&text, &rule->end) && text.length == 0;
}

static int64_t day_of_change(const struct zone_change *change, int year)
{
    if (change->form == ZONE_DAY_OF_YEAR)
        return calendar_days(year, 1, 1) + change->day;
    if (change->form == ZONE_DAY_JULIAN) {
        bool after_leap_day = change->day >= 60 && calendar_is_leap_year(year);
        return calendar_days(year, 1, 1) + change->day - 1 + after_leap_day;
    }
    int64_t first = calendar_days(year, change->month, 1);
    int later = (change->day - calendar_weekday(first) + 7) % 7 + (change->week - 1) * 7;
    return first + (later < calendar_month_length(year, change->month) ? later : later - 7);
}

/* When the change last happened, at or before `time`. A year's change may fall a few days outside
 * that year, so the search starts with the year that it will be in nine days. */
static int64_t last_change(const struct zone_change *change, int32_t offset_before, int64_t time)
{
    for (int year = calendar_from_time(time + 9 * DAY).year;; year--) {
        int64_t at = day_of_change(change, year) * DAY + (change->second - offset_before) * SECOND;
        if (at <= time)
            return at;
    }
}

int32_t zone_rule_offset_at(const struct zone_rule *rule, int64_t time)
{
    if (rule->daylight == rule->standard)
        return rule->standard;
    /* Daylight time all year is written as an end that meets the next start, so a tie is a start.
     */
    int64_t started = last_change(&rule->start, rule->standard, time);
    int64_t ended = last_change(&rule->end, rule->daylight, time);
    return started >= ended ? rule->daylight : rule->standard;
}
