#include "record/time/spoken_time.h"

#include "base/buffer.h"
#include "base/decimal.h"
#include "base/duration.h"
#include "record/time/calendar.h"
#include "record/time/time_text.h"
#include "record/time/timestamp.h"

enum { DATE_LENGTH = sizeof "yyyy-mm-dd" - 1 };

static bool take_keyword(struct slice *text, const char *keyword)
{
    if (!slice_is_keyword(slice_head(*text, strlen(keyword)), keyword))
        return false;
    *text = slice_trim(slice_after(*text, strlen(keyword)));
    return true;
}

static bool read_ago(struct slice text, int64_t now, int64_t *time)
{
    take_keyword(&text, "-");
    size_t suffix = strlen(" ago");
    if (text.length > suffix && slice_is_keyword(slice_after(text, text.length - suffix), " ago"))
        text.length -= suffix;
    int64_t duration = 0;
    struct error ignored;
    if (!decimal_span(text) || !duration_parse(slice_trim(text), &duration, &ignored))
        return false;
    *time = now - duration;
    return true;
}

/* Completes the clock time, which may be empty, to what RFC 3339 asks for. */
static bool read_on_date(struct slice date, struct slice clock,
                         const struct timestamp_reader *reader, int64_t *time)
{
    if (!clock.length)
        clock = SLICE("00:00");
    size_t hour_digits = decimal_span(clock);
    struct slice minute = slice_head(clock, hour_digits + strlen(":mm"));
    struct slice rest = slice_after(clock, minute.length);
    struct buffer text = {0};
    buffer_printf(&text, "%.*sT%s%.*s%s", SLICE_PRINTF(date), hour_digits == 1 ? "0" : "",
                  SLICE_PRINTF(minute), slice_starts_with(rest, SLICE(":")) ? "" : ":00");
    for (size_t i = 0; i < rest.length; i++) {
        if (rest.data[i] != ' ')
            buffer_append_byte(&text, (char)(rest.data[i] == 'z' ? 'Z' : rest.data[i]));
    }
    bool read = timestamp_read_rfc3339(reader, buffer_slice(&text), time) == text.length;
    buffer_free(&text);
    return read;
}

static bool read_days_ago(int days, struct slice clock, const struct timestamp_reader *reader,
                          int64_t *time)
{
    int64_t local = reader->received + zone_offset_at(reader->zone, reader->received) * SECOND;
    char text[TIME_TEXT_SIZE];
    struct slice day = time_text_format(&(struct time_text){0}, local - days * DAY, text);
    return read_on_date(slice_head(day, DATE_LENGTH), clock, reader, time);
}

static bool read_any(struct slice text, const struct timestamp_reader *reader, int64_t *time)
{
    int64_t now = reader->received;
    if (slice_is_keyword(text, "now")) {
        *time = now;
        return true;
    }
    if (take_keyword(&text, "today"))
        return read_days_ago(0, text, reader, time);
    if (take_keyword(&text, "yesterday"))
        return read_days_ago(1, text, reader, time);
    struct slice after_digits = slice_after(text, decimal_span(text));
    if (slice_starts_with(after_digits, SLICE(":")))
        return read_days_ago(0, text, reader, time) &&
               (*time <= now || read_days_ago(1, text, reader, time));
    if (decimal_span(text) && slice_starts_with(after_digits, SLICE("-"))) {
        struct slice date = slice_head(text, DATE_LENGTH);
        struct slice clock = slice_trim(slice_after(text, date.length));
        take_keyword(&clock, "T");
        return read_on_date(date, clock, reader, time);
    }
    return read_ago(text, now, time);
}

bool spoken_time_parse(struct slice text, const struct zone *zone, int64_t now, int64_t *time,
                       struct error *error)
{
    struct timestamp_reader reader = {.zone = zone, .received = now};
    return read_any(slice_trim(text), &reader, time) ||
           error_set(error,
                     "\"%.*s\" is not a time; write it like 15m, 03:12, yesterday, 2026-03-04 or "
                     "2026-03-04T05:06:07Z",
                     SLICE_PRINTF(text));
}
