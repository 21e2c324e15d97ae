/* What a type of sink implements so that it can be searched. Callers use search.h instead.
 *
 * A source only reads, and works whether or not a server is writing. It divides a query into parts,
 * which the search reads on all cores. In a part it finds candidates, with whatever indexes it
 * has, and the search tests each of them. So it may offer records that do not match, but must leave
 * out none that could pass the filter or be undecided.
 *
 * A record's `position` is its id, which is positive, below 2^53 and never used again. Records have
 * no `raw`. Each thread opens the source for itself, and all calls may block. */
#pragma once

#include "query/query.h"

/* One thread's share of a pass over a source. */
struct scan;

/* No record is in two parts, but their ranges of places may overlap. A count that runs out of time
 * finishes the parts that it has begun, so one should take well under a second to read. */
struct part {
    struct place first; /* no record of the part lies outside these two */
    struct place last;
    uint64_t records; /* about how many it holds, to show progress by */
    /* For the source. What it points to lasts until the planner plans again or is closed. */
    const void *locator;
};

struct source_type {
    /* Other servers may write to this source too, so it is searched by default only if there is no
     * other. */
    bool is_shared;

    /* Lends what `open` needs of a sink's settings, such as a path, or gives NULL if the settings
     * lack it. It is text so that a search can copy it and outlive a reload. Does not block. */
    const char *(*locate)(const void *settings);

    /* Fails with ENOENT if the sink has not made its store yet. */
    void *(*open)(const char *location, struct error *error);

    /* Calls scan_add_part, in any order, for the parts that may have candidates. */
    bool (*plan)(void *source, const struct query *query, struct scan *scan, struct error *error);

    /* Offers the part's candidates, in the query's order. The query is the planned one, perhaps
     * between narrower places. `source` need not be the one that planned. */
    bool (*read)(void *source, const struct part *part, const struct query *query,
                 struct scan *scan, struct error *error);

    /* Gives the place of the record with this id, or leaves `place` alone if the record is gone. */
    bool (*find)(void *source, int64_t id, struct place *place, struct error *error);

    /* Only for a source that may store a new record at an earlier place than an existing one. Gives
     * the highest id that the source has assigned, or 0 if it cannot tell. */
    bool (*find_last_id)(void *source, int64_t *id, struct error *error);

    /* Optional. Gives back the working memory of `read`, for a search inside the server. */
    void (*rest)(void *source);

    void (*close)(void *source);
};

/* Which source to search. */
struct source_address {
    const struct source_type *type;
    const char *location;
    const char *sink; /* the name of the sink that fills it, or NULL */
};

/* Fails if the search is cancelled or out of time. Call it every few milliseconds of work. */
bool scan_may_continue(const struct scan *scan, struct error *error);

void scan_add_part(struct scan *scan, struct part part);

/* Lends a candidate, with the stamp of its place. Returns whether more are wanted. It does not
 * block, so it may be called within a transaction. */
bool scan_offer(struct scan *scan, const struct record *record, int64_t stamp);

/* The same for a record that is known to match all of the query, and so needs only its `fields`.
 * With QUERY_ANY_ORDER and no QUERY_PLACE, it may stand for `count` that are alike in those. */
bool scan_offer_matches(struct scan *scan, const struct record *record, int64_t stamp,
                        uint64_t count);

/* Whether every offer of this read so far has asked for more. */
bool scan_wants_more(const struct scan *scan);

/* Says that the part is read as far as this place, though it offered no record there. */
void scan_advance(struct scan *scan, struct place place);

/* Says that up to so many records, or 0 if nobody knows, could not be read, and why. The search
 * goes on, and tells the user that its answer is incomplete. */
void scan_report_damage(struct scan *scan, uint64_t records, const struct error *cause);
