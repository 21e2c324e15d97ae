#include "record/time/time_text.h"

#include <stdlib.h>

#include "record/time/calendar.h"

/* Where each part starts in "2026-03-04T05:06:07.000000+00:00". */
enum {
    AT_YEAR = 0,
    AT_MONTH = 5,
    AT_DAY = 8,
    AT_HOUR = 11,
    AT_MINUTE = 14,
    AT_SECOND = 17,
    AT_ZONE = 26
};

const char time_text_digit_pairs[] = "00010203040506070809101112131415161718192021222324"
                                     "25262728293031323334353637383940414243444546474849"
                                     "50515253545556575859606162636465666768697071727374"
                                     "75767778798081828384858687888990919293949596979899";

static void put_two_digits(char *to, int number)
{
    time_text_put_pair(to, (unsigned)number);
}

/* RFC 3339 has no seconds in an offset, no offset of a day and no fifth digit in a year. In those
 * cases the offset gives way, so that the text still names the right instant. */
static int offset_minutes(const struct zone *zone, int64_t time)
{
    int minutes = zone ? zone_offset_at(zone, time) / 60 : 0;
    int64_t local = time + minutes * MINUTE;
    bool fits = abs(minutes) < 24 * 60 && local >= CALENDAR_EARLIEST && local <= CALENDAR_LATEST;
    return fits ? minutes : 0;
}

static void put_zone(struct time_text *cache, int minutes)
{
    char *to = cache->text + AT_ZONE;
    if (cache->zone) {
        to[0] = minutes < 0 ? '-' : '+';
        put_two_digits(to + 1, abs(minutes) / 60);
        put_two_digits(to + 4, abs(minutes) % 60);
        cache->length = TIME_TEXT_SIZE;
    } else {
        to[0] = 'Z';
        cache->length = AT_ZONE + 1;
    }
}

static void put_day(struct time_text *cache, int64_t local, int minutes)
{
    static const char blank[] = "0000-00-00T00:00:00.000000+00:00";
    struct civil_time civil = calendar_from_time(local);
    cache->midnight = calendar_floor(local, DAY) * DAY;
    cache->minutes = minutes;
    cache->month = civil.month;
    memcpy(cache->text, blank, sizeof cache->text);
    put_two_digits(cache->text + AT_YEAR, civil.year / 100);
    put_two_digits(cache->text + AT_YEAR + 2, civil.year % 100);
    put_two_digits(cache->text + AT_MONTH, civil.month);
    put_two_digits(cache->text + AT_DAY, civil.day);
    put_zone(cache, minutes);
}

/* The clocks of senders differ, so the second changes far more often than the day. */
void time_text_refill(struct time_text *cache, int64_t time)
{
    int minutes = offset_minutes(cache->zone, time);
    int64_t local = time + minutes * MINUTE;
    if (cache->length == 0 || minutes != cache->minutes ||
        (uint64_t)(local - cache->midnight) >= DAY)
        put_day(cache, local, minutes);
    uint64_t of_day = (uint64_t)(local - cache->midnight);
    unsigned seconds = (unsigned)(of_day / SECOND);
    cache->second = time - (int64_t)(of_day % SECOND);
    time_text_put_pair(cache->text + AT_HOUR, seconds / 3600);
    time_text_put_pair(cache->text + AT_MINUTE, seconds / 60 % 60);
    time_text_put_pair(cache->text + AT_SECOND, seconds % 60);
}

void time_text_append_date(struct time_text *cache, int64_t time, struct buffer *out)
{
    time_text_seek(cache, time);
    buffer_append_bytes(out, cache->text, AT_DAY + 2);
}

void time_text_append_bsd(struct time_text *cache, int64_t time, struct buffer *out)
{
    time_text_seek(cache, time);
    char text[] = "Mmm dd hh:mm:ss";
    memcpy(text, calendar_month_abbreviation(cache->month), 3);
    memcpy(text + 4, cache->text + AT_DAY, 2);
    memcpy(text + 7, cache->text + AT_HOUR, 8);
    if (text[4] == '0')
        text[4] = ' ';
    buffer_append_bytes(out, text, sizeof text - 1);
}

void time_text_append_brief(struct time_text *cache, int64_t time, struct buffer *out)
{
    int millisecond = (int)time_text_seek(cache, time) / 1000;
    char fraction[4] = {'.', (char)('0' + millisecond / 100)};
    put_two_digits(fraction + 2, millisecond % 100);
    time_text_append_bsd(cache, time, out);
    buffer_append_bytes(out, fraction, sizeof fraction);
}
