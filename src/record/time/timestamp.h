/* Reads the times that the syslog RFCs prescribe. loose_time.h reads all others, more slowly. */
#pragma once

#include "base/wire.h"
#include "record/time/zone.h"

/* Completes the times that lack a zone or a year. Zero it, then set `zone` and `received`; either
 * may change between calls. */
struct timestamp_reader {
    const struct zone *zone;
    int64_t received;

    /* The last date read that had no year. It saves time, and never changes a result. */
    struct timestamp_day {
        const struct zone *zone;
        char text[sizeof "Mmm dd" - 1];
        int64_t local_midnight; /* counted as if it were UTC */
        bool steady;            /* the clocks are not changed around that day */
        int32_t offset;         /* if steady */
    } day;

    /* Likewise the last whole second, which the records of a burst share. */
    struct timestamp_second {
        const struct zone *zone;
        int64_t received;
        char text[sizeof "Mmm dd hh:mm:ss " - 1];
        int64_t time;
    } second;
};

/* Reads the eight bytes of "hh:mm:ss" or "yy-mm-dd" as one word, with no branch for each digit. */
ALWAYS_INLINE bool timestamp_read_three_pairs(const char *at, char mark, int numbers[3])
{
    const char zeros[] = {'0', '0', mark, '0', '0', mark, '0', '0'};
    uint64_t digits = wire_load_u64(at) ^ wire_load_u64(zeros);
    /* The addition sets the top bit of a digit that is above 9, and of a mark that differs. */
    uint64_t faults = (digits | (digits + 0x76767f76767f7676)) & 0x8080808080808080;
    uint64_t pairs = digits * 10 + (digits >> 8);
    numbers[0] = (uint8_t)pairs;
    numbers[1] = (uint8_t)(pairs >> 24);
    numbers[2] = (uint8_t)(pairs >> 48);
    return faults == 0;
}

/* The start of that date, counted as if it were UTC, in the year that puts `clock` on it nearest to
 * `received`. Fails if no year has such a date. */
bool timestamp_nearest_midnight(const struct timestamp_reader *reader, int month, int day,
                                int64_t clock, int64_t *midnight);

/* Each gives the length of the time that starts `text`, with the space after it, or gives 0 and
 * leaves `time` alone. A time is a real date within the years 1 to 9999; digits past the
 * microsecond are cut. */

/* "2026-03-04T05:06:07.25+01:00", where the fraction and the zone are optional. */
size_t timestamp_read_rfc3339(const struct timestamp_reader *reader, struct slice text,
                              int64_t *time);

/* "Mar  4 05:06:07" or "Mar 04 05:06:07.25", in the year that puts it nearest to `received`. */
size_t timestamp_read_rfc3164(struct timestamp_reader *reader, struct slice text, int64_t *time);

/* Takes the last time that timestamp_read_rfc3164 read, if `text` starts with it too. */
ALWAYS_INLINE bool timestamp_take_known_second(const struct timestamp_reader *reader,
                                               struct slice *text)
{
    const struct timestamp_second *second = &reader->second;
    if (text->length < sizeof second->text || second->received != reader->received ||
        second->zone != reader->zone || wire_load_u64(second->text) != wire_load_u64(text->data) ||
        wire_load_u64(second->text + 8) != wire_load_u64(text->data + 8))
        return false;
    *text = slice_after(*text, sizeof second->text);
    return true;
}
