/* How many of the records that arrived in this run each rule has matched. A record may be parsed
 * many times and in any order, so the positions that have been counted are remembered. */
#pragma once

#include "record/record.h"
#include "spool/spool.h"

struct rule_count {
    _Atomic uint64_t matched;
    _Atomic uint64_t undecided;
};

struct rule_counts;

/* Nothing before `start` is counted. */
struct rule_counts *rule_counts_new(uint64_t start);
void rule_counts_free(struct rule_counts *counts);

/* The count of that name, which lasts as long as `counts` does. For the main thread. */
struct rule_count *rule_counts_find(struct rule_counts *counts, const char *rule);

/* For any thread. `records` include all those in `range`. Sets the bits, in words of 64, of the
 * ones that nobody has claimed before, and which the caller is now to count. */
void rule_counts_claim(struct rule_counts *counts, struct spool_range range,
                       const struct record *records, size_t count, uint64_t *claimed);
