#include "input/rate/rate.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/duration.h"

#define HIGHEST_COUNT 1000000000

/* Takes "s" for "1s". */
static bool parse_period(struct slice text, int64_t *period)
{
    char counted[32];
    struct error unused;
    int length = snprintf(counted, sizeof counted, "%s%.*s", decimal_span(text) ? "" : "1",
                          SLICE_PRINTF(text));
    return (size_t)length < sizeof counted &&
           duration_parse(slice_from_text(counted), period, &unused);
}

static bool parse_rate(const struct setting_value *value, void *field, struct error *error)
{
    struct rate *rate = field;
    struct slice text = slice_from_text(value->text);
    *rate = (struct rate){.is_set = true};
    if (slice_is_keyword(text, "unlimited") || slice_is_keyword(text, "none") ||
        slice_is_keyword(text, "off"))
        return true;
    struct slice digits = slice_head(text, decimal_span(text));
    struct slice rest = slice_trim(slice_after(text, digits.length));
    if (digits.length == 0 || !slice_starts_with(rest, SLICE("/")) ||
        !parse_period(slice_trim(slice_after(rest, 1)), &rate->period))
        return error_set(error,
                         "\"%.64s\" is not a rate; write a number of records and a time, like "
                         "5000/s, 300/m or 1000/h, or write unlimited",
                         value->text);
    if (!decimal_parse(digits, HIGHEST_COUNT, &rate->count))
        return error_set(error, "%.64s is too large; for no limit, write unlimited", value->text);
    if (rate->count == 0)
        return error_set(error,
                         "%.64s would let nothing in; for no limit, write unlimited, and to shut "
                         "a sender out, use allow",
                         value->text);
    if (rate->period < SECOND || rate->period > DAY)
        return error_set(error, "the time in %.64s is out of range; use one from 1s to 1d",
                         value->text);
    return true;
}

const struct setting_type setting_rate = {.parse = parse_rate};
