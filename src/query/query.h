/* Which stored records are wanted, in what order, and which parts of them. */
#pragma once

#include "record/filter/filter.h"
#include "record/property.h"

/* A record's place in the order of its source: by stamp, and then by id. The source chooses the
 * stamps so that this is the order of arrival. To anyone else a place is opaque. */
struct place {
    int64_t stamp;
    int64_t id;
};

#define PLACE_START ((struct place){INT64_MIN, INT64_MIN})
#define PLACE_END ((struct place){INT64_MAX, INT64_MAX})

static inline bool place_is_before(struct place a, struct place b)
{
    return a.stamp < b.stamp || (a.stamp == b.stamp && a.id < b.id);
}

static inline int place_compare(struct place a, struct place b)
{
    return place_is_before(b, a) - place_is_before(a, b);
}

/* The nearest places on either side, whether or not a record is there. */
struct place place_previous(struct place place);
struct place place_next(struct place place);

struct time_range {
    int64_t since; /* at or after this, */
    int64_t until; /* and before this */
};

#define TIME_RANGE_ALL ((struct time_range){INT64_MIN, INT64_MAX})

static inline bool time_range_holds(struct time_range range, int64_t time)
{
    return time >= range.since && time < range.until;
}

enum query_order { QUERY_NEWEST_FIRST, QUERY_OLDEST_FIRST, QUERY_ANY_ORDER };

#define QUERY_FIELD(property_kind) (1U << (property_kind))
/* The record's id, and the stamp of its place. A query in order always gets them. */
#define QUERY_PLACE (1U << 16)
/* The whole record, with its structured data. */
#define QUERY_ALL_FIELDS (~0U)

/* Start from QUERY_ALL. */
struct query {
    const struct filter *filter; /* or NULL */
    struct slice host;           /* if not empty, only this host, in any letter case */
    struct time_range time;
    struct time_range received;
    struct place after; /* only the records between these two places */
    struct place before;
    int64_t last_id; /* if not 0, a source that has `find_last_id` leaves out the higher ids */
    enum query_order order;

    /* A QUERY_FIELD for each part that the caller reads. A source may leave out the others, except
     * for those that a candidate is still to be tested by. */
    unsigned fields;
    /* If there are any, the caller reads only these of the record's `fields`, each with its
     * repeats, such as "key[2]". */
    const struct slice *keys;
    size_t key_count;
    /* If not 0, the caller reads `time` and `received` only rounded down to a multiple of this,
     * counted from the epoch. */
    int64_t grain;
    /* If not NULL, the caller needs only to know which of these longer intervals each time is
     * in. */
    const struct interval *every;
    const struct zone *zone;
};

#define QUERY_ALL                                                                                  \
    ((struct query){.time = TIME_RANGE_ALL,                                                        \
                    .received = TIME_RANGE_ALL,                                                    \
                    .after = PLACE_START,                                                          \
                    .before = PLACE_END,                                                           \
                    .fields = QUERY_ALL_FIELDS})

/* For the one record at that place. */
struct query query_at(struct place place);

/* Narrows the time ranges by the comparisons of times that every match of the filter must pass. */
void query_narrow_ranges(struct query *query);

/* Makes the query go on from a place, in its own direction. */
void query_resume(struct query *query, struct place place);
