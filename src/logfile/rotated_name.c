#include "logfile/rotated_name.h"

#include "base/clock.h"
#include "base/decimal.h"
#include "base/memory.h"
#include "record/time/calendar.h"

#define STAMP_SHAPE SLICE(".00000000T000000.000000Z")

const char *const compression_suffixes[COMPRESSION_COUNT] = {"", ".gz", ".zst"};

char *rotated_name_make(const char *live, int64_t time)
{
    struct civil_time at = calendar_from_time(time);
    return memory_printf("%s.%04d%02d%02dT%02d%02d%02d.%06dZ", live, at.year, at.month, at.day,
                         at.hour, at.minute, at.second, at.microsecond);
}

static bool starts_with_stamp(struct slice text)
{
    struct slice shape = STAMP_SHAPE;
    bool fits = text.length >= shape.length;
    for (size_t i = 0; fits && i < shape.length; i++)
        fits =
            shape.data[i] == '0' ? decimal_is_digit(text.data[i]) : shape.data[i] == text.data[i];
    return fits;
}

static int number_at(struct slice stamp, size_t start, size_t length)
{
    uint64_t number = 0;
    decimal_parse(slice_head(slice_after(stamp, start), length), INT32_MAX, &number);
    return (int)number;
}

static bool read_stamp(struct slice stamp, int64_t *time)
{
    int year = number_at(stamp, 1, 4);
    int month = number_at(stamp, 5, 2);
    int day = number_at(stamp, 7, 2);
    if (!calendar_is_date(year, month, day))
        return false;
    *time = calendar_days(year, month, day) * DAY + number_at(stamp, 10, 2) * HOUR +
            number_at(stamp, 12, 2) * MINUTE + number_at(stamp, 14, 2) * SECOND +
            number_at(stamp, 17, 6);
    return true;
}

bool rotated_name_parse(const char *path, struct rotated_name *name)
{
    struct slice whole = slice_from_text(path);
    for (enum compression form = 0; form < COMPRESSION_COUNT; form++) {
        struct slice suffix = slice_from_text(compression_suffixes[form]);
        if (whole.length <= STAMP_SHAPE.length + suffix.length)
            continue;
        name->plain = slice_head(whole, whole.length - suffix.length);
        name->live = slice_head(whole, name->plain.length - STAMP_SHAPE.length);
        struct slice stamp = slice_after(whole, name->live.length);
        if (slice_equals(slice_after(whole, name->plain.length), suffix) &&
            starts_with_stamp(stamp))
            return read_stamp(stamp, &name->time);
    }
    return false;
}

bool rotated_name_is_in(struct slice path)
{
    for (; path.length; path = slice_after(path, 1)) {
        if (starts_with_stamp(path))
            return true;
    }
    return false;
}
