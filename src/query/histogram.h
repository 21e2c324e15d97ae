/* Counts records by time and severity. */
#pragma once

#include "record/priority.h"

/* A zeroed struct has no buckets. */
struct histogram {
    int64_t start;
    int64_t width; /* of a bucket */
    size_t count;
    uint64_t (*buckets)[SEVERITY_COUNT];
    bool has_strays; /* records that lie over a minute outside the buckets */
};

/* Covers the range with buckets of a round width. `most_buckets` is at least 2, since a range can
 * cross the edge of a bucket however wide that is. */
void histogram_init(struct histogram *histogram, int64_t since, int64_t until, size_t most_buckets);
void histogram_init_like(struct histogram *histogram, const struct histogram *model);
void histogram_free(struct histogram *histogram);

/* Records that lie before or after all the buckets count in the first or the last. */
void histogram_add(struct histogram *histogram, int64_t time, uint8_t severity, uint64_t records);

/* Adds the counts of one with the same buckets. */
void histogram_merge(struct histogram *histogram, const struct histogram *from);
