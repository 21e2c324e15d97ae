/* The functions of `stats`. A state's result, and its size in bytes, depend only on which records
 * it has seen: not on their order, nor on how they were shared among states that were merged. */
#pragma once

#include "base/wire.h"
#include "query/table/table.h"

enum aggregate_function {
    AGGREGATE_COUNT,
    AGGREGATE_SUM,
    AGGREGATE_MIN,
    AGGREGATE_MAX,
    AGGREGATE_AVG,
    AGGREGATE_DISTINCT,
    AGGREGATE_PERCENTILE,
    AGGREGATE_EXAMPLE /* the shortest value, for `patterns` */
};

/* An example is cut to this many bytes. */
enum { AGGREGATE_LONGEST_EXAMPLE = 4096 };

struct aggregate {
    enum aggregate_function function;
    struct property property; /* a time only for min and max */
    uint32_t share;           /* for a percentile: see percentile.h */
    size_t most_exact;        /* a power of two; beyond this many values, it estimates */
    bool takes_durations;     /* like 30ms or 1.2s, as milliseconds */
};

/* The functions to offer a user, with the usual percentiles. NULL follows the last. */
const char *aggregate_function_word(size_t index);

/* Sets the function from a word such as "sum" or "p99.9". */
bool aggregate_parse_function(struct slice word, struct aggregate *aggregate, struct error *error);

/* The size of a state, which is a multiple of 8. A state starts zeroed, and may be moved. */
size_t aggregate_state_size(const struct aggregate *aggregate);
void aggregate_free_state(const struct aggregate *aggregate, void *state);

/* Estimates the memory that the state holds beyond its own size. The figure never shrinks. */
size_t aggregate_bytes(const struct aggregate *aggregate, const void *state);

enum aggregate_reading {
    AGGREGATE_TAKEN,
    AGGREGATE_ABSENT,
    AGGREGATE_DURATION, /* no number, but a length of time */
    AGGREGATE_NO_NUMBER
};

/* Adds `count` records like this one, or says why it leaves them out. */
enum aggregate_reading aggregate_add(const struct aggregate *aggregate, void *state,
                                     const struct record *record, uint64_t count);

void aggregate_merge(const struct aggregate *aggregate, void *into, const void *from);

/* Absent for a minimum, maximum, average or percentile of no numbers. Its text is in `memory`. */
struct cell aggregate_result(const struct aggregate *aggregate, const void *state,
                             struct arena *memory);

/* The share by which the result may be off: 0 if it is exact. */
double aggregate_error(const struct aggregate *aggregate, const void *state);

/* Reads a value as a sum would. */
bool aggregate_read_number(struct slice text, bool takes_durations, double *number);

/* The stored form of a state, but not of a count or an example. Loading is into a zeroed state, and
 * damage sets the reader's `failed`. */
void aggregate_save(const struct aggregate *aggregate, const void *state, struct buffer *out);
void aggregate_load(const struct aggregate *aggregate, void *state, struct wire_reader *reader);
