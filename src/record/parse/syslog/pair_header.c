#include "record/parse/syslog/pair_header.h"

#include <stdio.h>

#include "record/parse/syslog/header_word.h"
#include "record/reading.h"
#include "record/time/loose_time.h"

enum { MOST_PAIRS = 16, MOST_TIME_LENGTH = 96 };
enum key { DATE, TIME, TZ, TIMEZONE, EVENTTIME, TIMESTAMP, DEVNAME, KEY_COUNT };

static const char *const key_names[KEY_COUNT] = {
    [DATE] = "date",         [TIME] = "time",           [TZ] = "tz",
    [TIMEZONE] = "timezone", [EVENTTIME] = "eventtime", [TIMESTAMP] = "timestamp",
    [DEVNAME] = "devname",
};

static bool take_pair(struct slice *text, struct slice *key, struct slice *value)
{
    *key = header_word(HEADER_WORD_HOST, *text);
    *text = slice_after(*text, key->length);
    if (key->length == 0 || !reading_take(text, '='))
        return false;
    bool quoted = reading_take(text, '"');
    size_t length = 0;
    while (length < text->length &&
           (quoted ? text->data[length] != '"'
                   : text->data[length] != ' ' && text->data[length] != ','))
        length++;
    *value = slice_head(*text, length);
    *text = slice_after(*text, length);
    if (quoted && !reading_take(text, '"'))
        return false;
    reading_take(text, ',');
    reading_take_blanks(text);
    return true;
}

static bool read_time(struct slice text, const struct timestamp_reader *times,
                      struct loose_time *found)
{
    return loose_time_take(times, &text, found);
}

static bool read_clock(const struct slice values[KEY_COUNT], struct slice zone,
                       const struct timestamp_reader *times, struct loose_time *found)
{
    char text[MOST_TIME_LENGTH];
    if (values[TIME].length == 0)
        return false;
    int length = snprintf(text, sizeof text, "%.*s %.*s %.*s", SLICE_PRINTF(values[DATE]),
                          SLICE_PRINTF(values[TIME]), SLICE_PRINTF(zone));
    /* A bare number may be a duration. */
    return length > 0 && (size_t)length < sizeof text &&
           read_time(slice_trim((struct slice){text, (size_t)length}), times, found) &&
           found->style != LOOSE_TIME_EPOCH;
}

bool pair_header_may_start(struct slice text)
{
    text = slice_after(text, header_word(HEADER_WORD_HOST, text).length);
    return reading_take(&text, '=');
}

void pair_header_read(struct slice text, const struct timestamp_reader *times,
                      struct record *record)
{
    struct slice values[KEY_COUNT] = {0};
    struct slice key;
    struct slice value;
    for (int pair = 0; pair < MOST_PAIRS && take_pair(&text, &key, &value); pair++) {
        for (enum key known = 0; known < KEY_COUNT; known++) {
            if (values[known].length == 0 && key.data[0] == key_names[known][0] &&
                slice_equals(key, slice_from_text(key_names[known])))
                values[known] = value;
        }
    }
    record->host = values[DEVNAME];
    /* The device's clock is only as good as what is known of its zone. */
    struct slice zone = values[TZ].length ? values[TZ] : values[TIMEZONE];
    struct loose_time found;
    if ((zone.length == 0 && read_time(values[EVENTTIME], times, &found)) ||
        read_clock(values, zone, times, &found) || read_time(values[TIMESTAMP], times, &found))
        record->time = found.time;
}
