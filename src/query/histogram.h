/* Counts records by time of receipt and severity. */
#pragma once

#include "record/priority.h"
#include "record/record.h"

/* A zeroed struct has no buckets. */
struct histogram {
    int64_t start;
    int64_t width; /* of a bucket */
    size_t count;
    uint64_t (*buckets)[SEVERITY_COUNT];
};

/* Covers the range with buckets of a round width. `most_buckets` is at least 2, since a range can
 * cross the edge of a bucket however wide that is. */
void histogram_init(struct histogram *histogram, int64_t since, int64_t until, size_t most_buckets);
void histogram_free(struct histogram *histogram);

/* Counts so many records like this one, unless it is in no bucket. */
void histogram_add(struct histogram *histogram, const struct record *record, uint64_t records);
