#include "record/parse/syslog/pair_header.h"

#include "base/memory.h"
#include "base/scan_inline.h"
#include "base/short_slice.h"
#include "base/word_index.h"
#include "record/parse/level.h"
#include "record/parse/syslog/header_word.h"
#include "record/priority.h"
#include "record/reading.h"
#include "record/time/loose_time.h"

enum { MOST_PAIRS = 16, MOST_TIME_LENGTH = 96 };
enum part { DATE, TIME, ZONE, EVENTTIME, TIMESTAMP, DEVNAME, LEVEL, SEVERITY, MESSAGE, PART_COUNT };

#define KEY(text, part)                                                                            \
    {                                                                                              \
        {text, sizeof(text) - 1}, part                                                             \
    }

static const struct {
    struct slice text;
    enum part part;
} keys[] = {
    KEY("date", DATE),
    KEY("time", TIME),
    KEY("t", TIME),
    KEY("tz", ZONE),
    KEY("timezone", ZONE),
    KEY("eventtime", EVENTTIME),
    KEY("timestamp", TIMESTAMP),
    KEY("ts", TIMESTAMP),
    KEY("@timestamp", TIMESTAMP),
    KEY("devname", DEVNAME),
    KEY("level", LEVEL),
    KEY("lvl", LEVEL),
    KEY("severity", SEVERITY),
    KEY("loglevel", LEVEL),
    KEY("log_level", LEVEL),
    KEY("log.level", LEVEL),
    KEY("msg", MESSAGE),
    KEY("message", MESSAGE),
    KEY("event", MESSAGE),
    KEY("err", MESSAGE),
    KEY("error", MESSAGE),
};

static struct word_index key_index;

static __attribute__((constructor)) void index_keys(void)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        word_index_add(&key_index, keys[i].text, i);
}

static bool take_pair(struct slice *text, struct slice *key, struct slice *value)
{
    *key = header_word(HEADER_WORD_TAG, *text);
    *text = slice_after(*text, key->length);
    if (key->length == 0 || !reading_take(text, '='))
        return false;
    bool quoted = reading_take(text, '"');
    size_t length = quoted ? 0 : scan_for_marks(*text, " ,|", false);
    while (quoted &&
           (length += scan_for_marks(slice_after(*text, length), "\"\\", false)) < text->length &&
           text->data[length] == '\\')
        length += length + 1 < text->length ? 2 : 1;
    *value = slice_head(*text, length);
    *text = slice_after(*text, length);
    if (quoted && !reading_take(text, '"'))
        return false;
    if (!reading_take(text, ','))
        reading_take(text, '|');
    reading_take_blanks(text);
    return true;
}

/* `wants_time` says to read on past a message and a level, for a time that may follow them. */
static void read_pairs(struct slice text, bool wants_time, struct slice values[PART_COUNT])
{
    struct slice key;
    struct slice value;
    for (int pair = 0; pair < MOST_PAIRS && take_pair(&text, &key, &value); pair++) {
        for (uint64_t bits = word_index_rows(&key_index, key); bits; bits &= bits - 1) {
            int i = __builtin_ctzll(bits);
            if (short_slice_equals(key, keys[i].text) && values[keys[i].part].length == 0)
                values[keys[i].part] = value;
        }
        /* Further on, a number under "time" may be a duration. */
        if (pair == 0 && decimal_span(values[TIME]) > strlen("20260304"))
            values[TIMESTAMP] = value;
        if (!wants_time && values[LEVEL].length && values[MESSAGE].length)
            break;
    }
}

static bool read_time(struct slice text, const struct timestamp_reader *times,
                      struct loose_time *found)
{
    return text.length && loose_time_take(times, &text, found);
}

static bool read_clock(const struct slice values[PART_COUNT], const struct timestamp_reader *times,
                       struct loose_time *found)
{
    char text[MOST_TIME_LENGTH];
    if (values[TIME].length == 0 ||
        values[DATE].length + values[TIME].length + values[ZONE].length + sizeof "  :" >
            sizeof text)
        return false;
    char *end = text;
    for (enum part part = DATE; part <= ZONE; part++) {
        end = short_slice_copy(values[part], end);
        /* The colon shows that an offset as short as "-02" is a part of the time. */
        *end++ = part == ZONE ? ':' : ' ';
    }
    return read_time(slice_trim(slice_between(text, end)), times, found) &&
           found->style != LOOSE_TIME_EPOCH;
}

static bool find_time(const struct slice values[PART_COUNT], const struct timestamp_reader *times,
                      struct loose_time *found)
{
    /* The device's clock is only as good as what is known of its zone. */
    return (values[ZONE].length == 0 && read_time(values[EVENTTIME], times, found)) ||
           read_clock(values, times, found) || read_time(values[TIMESTAMP], times, found);
}

/* Alone, "level=critical" may be that of a battery. Beside a level, "severity" is that of whatever
 * the line is about. */
static bool set_severity(const struct slice values[PART_COUNT], struct record *record)
{
    uint8_t severity = 0;
    if (!(level_parse_name(values[LEVEL], &severity) ||
          level_parse_name(values[SEVERITY], &severity)) ||
        (severity < SEVERITY_ERR &&
         !(values[MESSAGE].length || values[TIME].length || values[TIMESTAMP].length)))
        return false;
    record->severity = severity;
    return true;
}

bool pair_header_may_start(struct slice text)
{
    reading_take(&text, '@');
    text = slice_after(text, header_word(HEADER_WORD_HOST, text).length);
    return reading_take(&text, '=');
}

void pair_header_read(struct slice text, bool had_priority, const struct timestamp_reader *times,
                      struct record *record)
{
    struct slice values[PART_COUNT] = {0};
    read_pairs(text, true, values);
    record->host = values[DEVNAME];
    struct loose_time found;
    if (find_time(values, times, &found))
        record->time = found.time;
    if (!had_priority)
        set_severity(values, record);
}

void pair_header_read_wrapped(const struct timestamp_reader *times, struct record *record)
{
    struct slice values[PART_COUNT] = {0};
    read_pairs(record->message, false, values);
    struct loose_time found;
    if (values[DATE].length == 0 && values[MESSAGE].length && set_severity(values, record) &&
        find_time(values, times, &found) && found.has_zone)
        record->time = found.time;
}
