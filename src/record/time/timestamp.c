#include "record/time/timestamp.h"

#include <stdlib.h>

#include "record/reading.h"
#include "record/time/calendar.h"

enum {
    CLOCK_LENGTH = sizeof "hh:mm:ss" - 1,
    RFC3339_DATE_LENGTH = sizeof "yyyy-mm-ddT" - 1,
    RFC3164_DATE_LENGTH = sizeof "Mmm dd " - 1,
    NOT_DIGITS = 100,
};

/* A date this near to a time is nearer than the same date in any other year. */
#define SURELY_NEAREST (180 * DAY)

static inline int two_digits(const char *at)
{
    if (!decimal_is_digit(at[0]) || !decimal_is_digit(at[1]))
        return NOT_DIGITS;
    return (at[0] - '0') * 10 + (at[1] - '0');
}

/* "hh:mm:ss" and any fraction, as the time since midnight. A leap second runs into the next minute.
 */
ALWAYS_INLINE bool take_clock(struct slice *text, int64_t *clock)
{
    int numbers[3];
    if (text->length < CLOCK_LENGTH || !timestamp_read_three_pairs(text->data, ':', numbers))
        return false;
    int hour = numbers[0];
    int minute = numbers[1];
    int second = numbers[2];
    *clock = ((hour * 60 + minute) * 60 + second) * SECOND;
    *text = slice_after(*text, CLOCK_LENGTH);
    if (text->length > 1 && text->data[0] == '.' && decimal_is_digit(text->data[1])) {
        *text = slice_after(*text, 1);
        *clock += reading_take_fraction(text);
    }
    return hour < 24 && minute < 60 && second <= 60;
}

static bool take_rfc3339_date(struct slice *text, int64_t *midnight)
{
    const char *at = text->data;
    int numbers[3];
    if (text->length < RFC3339_DATE_LENGTH || !timestamp_read_three_pairs(at + 2, '-', numbers) ||
        (at[10] != 'T' && at[10] != 't'))
        return false;
    int century = two_digits(at);
    int year = century * 100 + numbers[0];
    int month = numbers[1];
    int day = numbers[2];
    if (century == NOT_DIGITS || !calendar_is_date(year, month, day))
        return false;
    *midnight = calendar_days(year, month, day) * DAY;
    *text = slice_after(*text, RFC3339_DATE_LENGTH);
    return true;
}

size_t timestamp_read_rfc3339(const struct timestamp_reader *reader, struct slice text,
                              int64_t *time)
{
    struct slice rest = text;
    int64_t midnight = 0;
    int64_t clock = 0;
    if (!take_rfc3339_date(&rest, &midnight) || !take_clock(&rest, &clock))
        return 0;
    int32_t offset = 0;
    bool has_zone =
        reading_take(&rest, 'Z') || reading_take(&rest, 'z') || reading_take_offset(&rest, &offset);
    int64_t found = has_zone ? midnight + clock - offset * SECOND
                             : zone_local_to_time(reader->zone, midnight + clock, reader->received);
    if (!reading_take_gap(&rest) || !calendar_is_in_range(found))
        return 0;
    *time = found;
    return text.length - rest.length;
}

/* From three letters in any case, or 0. */
static int month_named(const char *at)
{
    enum { LOWER_CASE = 0x20 };
    for (int month = 1; month <= 12; month++) {
        const char *name = calendar_month_abbreviation(month);
        if ((at[0] & ~LOWER_CASE) == name[0] && (at[1] | LOWER_CASE) == name[1] &&
            (at[2] | LOWER_CASE) == name[2])
            return month;
    }
    return 0;
}

bool timestamp_nearest_midnight(const struct timestamp_reader *reader, int month, int day,
                                int64_t clock, int64_t *midnight)
{
    int64_t near =
        reader->received + zone_offset_at(reader->zone, reader->received) * SECOND - clock;
    int reach = month == 2 && day == 29 ? 4 : 1;
    int middle = calendar_from_time(near).year;
    bool found = false;
    for (int year = middle - reach; year <= middle + reach; year++) {
        if (!calendar_is_date(year, month, day))
            continue;
        int64_t candidate = calendar_days(year, month, day) * DAY;
        if (!found || llabs(candidate - near) < llabs(*midnight - near))
            *midnight = candidate;
        found = true;
    }
    return found;
}

/* Sets the reader's day from "Mmm dd". */
static __attribute__((noinline)) bool learn_day(struct timestamp_reader *reader, const char *at,
                                                int64_t clock)
{
    const struct zone *zone = reader->zone;
    int month = month_named(at);
    int day = at[4] == ' ' ? two_digits((const char[]){'0', at[5]}) : two_digits(at + 4);
    if (month == 0)
        return false;
    int64_t midnight = 0;
    if (!timestamp_nearest_midnight(reader, month, day, clock, &midnight))
        return false;
    int32_t offset = zone_offset_at(zone, midnight);
    reader->day = (struct timestamp_day){
        .zone = zone,
        .local_midnight = midnight,
        .steady = zone_offset_at(zone, midnight - DAY) == offset &&
                  zone_offset_at(zone, midnight + 2 * DAY) == offset,
        .offset = offset,
    };
    memcpy(reader->day.text, at, sizeof reader->day.text);
    return true;
}

static bool knows_day(const struct timestamp_reader *reader, const char *at)
{
    const struct timestamp_day *day = &reader->day;
    return day->zone == reader->zone && memcmp(day->text, at, sizeof day->text) == 0 &&
           llabs(day->local_midnight - reader->received) < SURELY_NEAREST;
}

static size_t read_new_second(struct timestamp_reader *reader, struct slice text, int64_t *time)
{
    const char *at = text.data;
    if (text.length < RFC3164_DATE_LENGTH || at[3] != ' ' || at[6] != ' ')
        return 0;
    struct slice rest = slice_after(text, RFC3164_DATE_LENGTH);
    int64_t clock = 0;
    if (!take_clock(&rest, &clock) || !reading_take_gap(&rest))
        return 0;
    if (!knows_day(reader, at) && !learn_day(reader, at, clock))
        return 0;
    int64_t local = reader->day.local_midnight + clock;
    int64_t found = reader->day.steady ? local - reader->day.offset * SECOND
                                       : zone_local_to_time(reader->zone, local, reader->received);
    if (!calendar_is_in_range(found))
        return 0;
    *time = found;
    return text.length - rest.length;
}

size_t timestamp_read_rfc3164(struct timestamp_reader *reader, struct slice text, int64_t *time)
{
    struct timestamp_second *second = &reader->second;
    if (timestamp_take_known_second(reader, &text)) {
        *time = second->time;
        return sizeof second->text;
    }
    size_t length = read_new_second(reader, text, time);
    if (length == sizeof second->text) {
        *second = (struct timestamp_second){reader->zone, reader->received, {0}, *time};
        memcpy(second->text, text.data, length);
    }
    return length;
}
