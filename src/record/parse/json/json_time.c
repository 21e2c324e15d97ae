#include "record/parse/json/json_time.h"

#include "record/number.h"
#include "record/reading.h"
#include "record/time/loose_time.h"

enum { SECOND_DIGITS = 10, MICROSECOND_DIGITS = 16, NANOSECOND_DIGITS = 19 };

/* Whatever the unit, the first sixteen digits are the microseconds. */
static bool from_epoch(const struct number *number, int64_t *time)
{
    if (number->sign <= 0 || number->exponent < SECOND_DIGITS ||
        number->exponent > NANOSECOND_DIGITS || (number->exponent - SECOND_DIGITS) % 3)
        return false;
    *time = number_leading_digits(number, MICROSECOND_DIGITS);
    return true;
}

static enum json_time_kind from_text(const struct timestamp_reader *reader, struct slice text,
                                     int64_t *time)
{
    struct loose_time found;
    if (!loose_time_take(reader, &text, &found) || text.length || found.unknown_zone.length)
        return JSON_TIME_NONE;
    *time = found.time;
    return found.has_zone || found.style == LOOSE_TIME_EPOCH ? JSON_TIME_EXACT : JSON_TIME_LOCAL;
}

static bool rfc3339_has_zone(struct slice text)
{
    for (size_t i = text.length; i-- > strlen("2026-03-04T05:06:07");) {
        if (text.data[i] >= 'Z' || text.data[i] == '+' || text.data[i] == '-')
            return true;
    }
    return false;
}

enum json_time_kind json_time_parse(const struct timestamp_reader *reader, struct slice text,
                                    int64_t *time)
{
    int64_t usual = 0;
    if (text.length && timestamp_read_rfc3339(reader, text, &usual) == text.length) {
        *time = usual;
        return rfc3339_has_zone(text) ? JSON_TIME_EXACT : JSON_TIME_LOCAL;
    }
    /* PowerShell writes "/Date(1772600767250)/". */
    if (reading_take_text(&text, SLICE("/Date(")))
        text = slice_head(text, decimal_span(text));
    struct number number;
    if (!number_parse(text, &number))
        return from_text(reader, text, time);
    return from_epoch(&number, time) ? JSON_TIME_EXACT : JSON_TIME_NONE;
}
