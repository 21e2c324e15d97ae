/* Writes times as text with no call into the C library. Neighbouring records mostly share their
 * second, so the text of the last one is kept.
 *
 *     struct time_text utc = {0};               2026-03-04T05:06:07.000000Z
 *     struct time_text local = {.zone = zone};  2026-03-04T06:06:07.000000+01:00
 *
 * Each belongs to one thread. Times must lie within the years 1 to 9999. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"
#include "record/time/zone.h"

enum { TIME_TEXT_SIZE = 32 };

struct time_text {
    const struct zone *zone; /* NULL for UTC, written as Z */

    /* The rest is private. */
    size_t length;    /* of `text`; 0 until the first use */
    int64_t second;   /* the time at which the second in `text` starts */
    int64_t midnight; /* of its day, counted as if it were UTC */
    int minutes;      /* its offset */
    int month;
    char text[TIME_TEXT_SIZE];
};

/* These four are private too. They are here so that a line's time costs no call. */
extern const char time_text_digit_pairs[];
void time_text_refill(struct time_text *cache, int64_t time);

ALWAYS_INLINE void time_text_put_pair(char *to, unsigned number)
{
    memcpy(to, time_text_digit_pairs + 2 * (size_t)number, 2);
}

/* Makes the cache hold the second of `time`, and gives the microseconds within it. */
ALWAYS_INLINE unsigned time_text_seek(struct time_text *cache, int64_t time)
{
    if (__builtin_expect(cache->length == 0 || (uint64_t)(time - cache->second) >= SECOND, 0))
        time_text_refill(cache, time);
    return (unsigned)(time - cache->second);
}

/* RFC 3339, with microseconds. Writes into `text`, with no NUL, and returns what it wrote. */
ALWAYS_INLINE struct slice time_text_format(struct time_text *cache, int64_t time,
                                            char text[TIME_TEXT_SIZE])
{
    unsigned microsecond = time_text_seek(cache, time);
    memcpy(text, cache->text, TIME_TEXT_SIZE);
    if (microsecond) {
        char *fraction = text + strlen("2026-03-04T05:06:07.");
        time_text_put_pair(fraction, microsecond / 10000);
        time_text_put_pair(fraction + 2, microsecond / 100 % 100);
        time_text_put_pair(fraction + 4, microsecond % 100);
    }
    return (struct slice){text, cache->length};
}

static inline void time_text_append(struct time_text *cache, int64_t time, struct buffer *out)
{
    size_t length = time_text_format(cache, time, buffer_reserve(out, TIME_TEXT_SIZE)).length;
    out->length += length;
}

/* 2026-03-04 */
void time_text_append_date(struct time_text *cache, int64_t time, struct buffer *out);

/* "Mar  4 05:06:07", as in RFC 3164. */
void time_text_append_bsd(struct time_text *cache, int64_t time, struct buffer *out);

/* "Mar  4 05:06:07.000" */
void time_text_append_brief(struct time_text *cache, int64_t time, struct buffer *out);
