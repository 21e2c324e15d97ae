/* Counts of records. Each is a visitor for sqlite_search_each, so one search can feed several, and
 * one that runs out of time leaves the counts of the newest records. */
#pragma once

#include "base/name_table.h"
#include "record/priority.h"
#include "record/property.h"

/* By time of receipt and severity. The caller sets every member, and zeroes the buckets. */
struct sqlite_histogram {
    int64_t start;
    int64_t width; /* of a bucket */
    size_t count;
    uint64_t (*buckets)[SEVERITY_COUNT];
};

/* Leaves out a record that is in no bucket. Returns true. */
bool sqlite_histogram_add(void *histogram, const struct record *record);

struct sqlite_count {
    struct name_entry entry; /* its name is the value, unescaped, and empty if absent */
    uint64_t records;
    char bytes[];
};

/* By the value of a property that is not a time. Zero it, and set `property`. */
struct sqlite_tally {
    struct property property;
    size_t most_bytes; /* for the values and their counts; 0 for the default */
    struct name_table counts;
    size_t bytes;
    uint64_t uncounted; /* records whose value was new when the tally had no room for more */
};

/* Reads the name of a property that can be counted. */
bool sqlite_tally_parse(struct slice name, struct property *property, struct error *error);

/* Returns true. */
bool sqlite_tally_add(void *tally, const struct record *record);

/* All `counts.count` of them, the highest first, then by value. The caller frees the array. */
const struct sqlite_count **sqlite_tally_rank(const struct sqlite_tally *tally);

void sqlite_tally_free(struct sqlite_tally *tally);
