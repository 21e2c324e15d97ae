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

/* Any thread may call. `records` must include all the records in `range`. Sets a bit in
 * `claimed`, 64 to a word, for each record that no earlier call has claimed. The caller then
 * counts those records. */
void rule_counts_claim(struct rule_counts *counts, struct spool_range range,
                       const struct record *records, size_t count, uint64_t *claimed);
