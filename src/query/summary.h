/* The counts that one pass over the matches gives: see search_count. */
#pragma once

#include "query/histogram.h"
#include "query/search.h"
#include "query/value_counts.h"

enum { SUMMARY_MOST_FIELDS = 4 };

/* A zeroed struct counts only the total. */
struct summary {
    uint64_t total;
    struct histogram histogram;
    struct value_counts fields[SUMMARY_MOST_FIELDS];
    size_t field_count;
};

void summary_free(struct summary *summary);

/* Makes it count by this field too, in about `most_bytes` of memory. Borrows the name. */
bool summary_count_by(struct summary *summary, struct slice name, size_t most_bytes,
                      struct error *error);

/* Makes it count by time too. A histogram needs a closed range, so a query with no end is made to
 * end `now`, and one with no start to start at the oldest record. */
bool summary_count_by_time(struct summary *summary, struct search *search, struct query *query,
                           int64_t now, size_t most_buckets, struct error *error);

/* The parts of a record that it reads, for a query's `fields`. */
unsigned summary_fields(const struct summary *summary);

/* Counts so many records that are alike: they are in this one's bucket of the histogram, and have
 * its values in the other summary_fields. */
void summary_add(struct summary *summary, const struct record *record, uint64_t records);

/* Adds the matches to the summary. After a timeout it holds those that came first. */
bool search_count(struct search *search, const struct query *query, struct summary *summary,
                  struct error *error);
