/* Which stored records are wanted, in what order, and which parts of them. */
#pragma once

#include "record/filter/filter.h"
#include "record/property.h"

/* A place among a source's records, from which a query can go on. Only the source that made the
 * value may interpret it. A zeroed token is no place. */
struct page_token {
    bool is_set;
    int64_t value;
};

#define QUERY_FIELD(property_kind) (1U << (property_kind))
#define QUERY_ALL_FIELDS (~0U)

/* Start from QUERY_ALL. */
struct query {
    const struct filter *filter; /* or NULL */
    struct slice host;           /* if not empty, only this host, in any letter case */
    int64_t since;               /* received at or after this, */
    int64_t until;               /* and before this */
    struct page_token after;     /* only the records between these two places */
    struct page_token before;
    bool oldest_first;
    /* A QUERY_FIELD for each part that the caller reads. A source may leave out the others, except
     * for `position`, `received` and what the filter and the host test. */
    unsigned fields;
};

#define QUERY_ALL                                                                                  \
    ((struct query){.since = INT64_MIN, .until = INT64_MAX, .fields = QUERY_ALL_FIELDS})

/* Shrinks the range to the comparisons of `received` that the filter makes every match pass. */
void query_narrow_range(struct query *query);

/* Makes the query go on from a place, in its own direction. */
void query_resume(struct query *query, struct page_token token);
