#include "query/histogram.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "record/time/calendar.h"

static int64_t next_width(int64_t width)
{
    static const int64_t round[] = {MILLISECOND,
                                    5 * MILLISECOND,
                                    20 * MILLISECOND,
                                    100 * MILLISECOND,
                                    250 * MILLISECOND,
                                    SECOND,
                                    2 * SECOND,
                                    5 * SECOND,
                                    10 * SECOND,
                                    15 * SECOND,
                                    30 * SECOND,
                                    MINUTE,
                                    2 * MINUTE,
                                    5 * MINUTE,
                                    10 * MINUTE,
                                    15 * MINUTE,
                                    30 * MINUTE,
                                    HOUR,
                                    2 * HOUR,
                                    3 * HOUR,
                                    6 * HOUR,
                                    12 * HOUR,
                                    DAY,
                                    2 * DAY,
                                    7 * DAY};
    for (size_t i = 0; i < COUNT_OF(round); i++) {
        if (round[i] > width)
            return round[i];
    }
    return 2 * width;
}

/* Buckets start at round times, so they stay put as a range such as "the last hour" moves on. */
void histogram_init(struct histogram *histogram, int64_t since, int64_t until, size_t most_buckets)
{
    histogram->width = 0;
    do {
        int64_t width = histogram->width = next_width(histogram->width);
        int64_t round_start = since - (since % width + width) % width;
        histogram->start = MAX(round_start, CALENDAR_EARLIEST);
        histogram->count = (size_t)((until - histogram->start + width - 1) / width);
    } while (histogram->count > most_buckets);
    histogram->buckets = memory_zeroed(most_buckets * sizeof *histogram->buckets);
}

void histogram_init_like(struct histogram *histogram, const struct histogram *model)
{
    *histogram = *model;
    histogram->buckets = memory_zeroed(model->count * sizeof *model->buckets);
}

void histogram_free(struct histogram *histogram)
{
    free(histogram->buckets);
    *histogram = (struct histogram){0};
}

void histogram_add(struct histogram *histogram, int64_t time, uint8_t severity, uint64_t records)
{
    int64_t offset = time - histogram->start;
    histogram->has_strays |=
        offset < -MINUTE || offset - MINUTE > (int64_t)histogram->count * histogram->width;
    uint64_t bucket = (uint64_t)(MAX(offset, 0) / histogram->width);
    histogram->buckets[MIN(bucket, histogram->count - 1)][severity] += records;
}

void histogram_merge(struct histogram *histogram, const struct histogram *from)
{
    histogram->has_strays |= from->has_strays;
    for (size_t i = 0; i < histogram->count; i++) {
        for (size_t severity = 0; severity < SEVERITY_COUNT; severity++)
            histogram->buckets[i][severity] += from->buckets[i][severity];
    }
}
