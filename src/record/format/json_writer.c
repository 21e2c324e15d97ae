#include "record/format/json_writer.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/escape.h"
#include "record/time/calendar.h"
#include "record/time/time_text.h"

static void begin_value(struct buffer *out, const char *key)
{
    if (out->length && !strchr("{[\n", out->data[out->length - 1]))
        buffer_append_byte(out, ',');
    if (key) {
        buffer_append_byte(out, '"');
        buffer_append(out, slice_from_text(key));
        buffer_append(out, SLICE("\":"));
    }
}

void json_open(struct buffer *out, const char *key, char bracket)
{
    begin_value(out, key);
    buffer_append_byte(out, bracket);
}

void json_close(struct buffer *out, char bracket)
{
    buffer_append_byte(out, bracket);
}

void json_number(struct buffer *out, const char *key, uint64_t number)
{
    begin_value(out, key);
    buffer_append_decimal(out, number);
}

void json_boolean(struct buffer *out, const char *key, bool value)
{
    begin_value(out, key);
    buffer_append(out, value ? SLICE("true") : SLICE("false"));
}

void json_string(struct buffer *out, const char *key, struct slice text)
{
    json_open(out, key, '"');
    escape_json(out, text);
    json_close(out, '"');
}

void json_duration(struct buffer *out, const char *key, int64_t duration)
{
    begin_value(out, key);
    buffer_printf(out, "%.3f", duration > 0 ? (double)duration / (double)SECOND : 0.0);
}

void json_time(struct buffer *out, const char *key, int64_t time)
{
    json_open(out, key, '"');
    time_text_append(&(struct time_text){0}, MAX(CALENDAR_EARLIEST, MIN(time, CALENDAR_LATEST)),
                     out);
    json_close(out, '"');
}

void json_null(struct buffer *out, const char *key)
{
    begin_value(out, key);
    buffer_append(out, SLICE("null"));
}
