/* Writes times as text with no call into the C library. Neighbouring records mostly share their
 * second, so the text of the last one is kept.
 *
 *     struct time_text utc = {0};               2026-03-04T05:06:07.000000Z
 *     struct time_text local = {.zone = zone};  2026-03-04T06:06:07.000000+01:00
 *
 * Each belongs to one thread. Times must lie within the years 1 to 9999. */
#pragma once

#include "base/buffer.h"
#include "record/time/zone.h"

enum { TIME_TEXT_SIZE = 32 };

struct time_text {
    const struct zone *zone; /* NULL for UTC, written as Z */

    /* The rest is private. */
    size_t length;  /* of `text`; 0 until the first use */
    int64_t second; /* the time at which the second in `text` starts */
    int month;
    char text[TIME_TEXT_SIZE];
};

/* RFC 3339, with microseconds. Writes into `text`, with no NUL, and returns what it wrote. */
struct slice time_text_format(struct time_text *cache, int64_t time, char text[TIME_TEXT_SIZE]);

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
