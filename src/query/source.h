/* What a type of sink implements so that it can be searched. Callers use search.h instead.
 *
 * A source only reads, and works whether or not a server is writing. It finds candidates, with
 * whatever indexes it has, and the search tests each of them. So it may offer records that do not
 * match, but must leave out none that could pass the filter or be undecided.
 *
 * A record's `position` is its id, which is positive, rises in order of arrival and is never used
 * again. Records have no `raw`. One thread at a time uses an open source, and all calls may block.
 */
#pragma once

#include "query/query.h"

/* One pass over a source. */
struct scan;

struct summary;

struct source_type {
    /* Lends what `open` needs of a sink's settings, such as a path, or gives NULL if the settings
     * lack it. It is text so that a search can copy it and outlive a reload. Does not block. */
    const char *(*locate)(const void *settings);

    /* Fails with ENOENT if the sink has not made its store yet. */
    void *(*open)(const char *location, struct error *error);

    /* Offers the candidates that lie between the query's tokens, in the query's order. */
    bool (*scan)(void *source, const struct query *query, struct scan *scan, struct error *error);

    /* Optional, for a source with ready counts. It is like `scan`, but where it knows how many
     * records match and are alike to the summary, it gives that number to summary_add instead. */
    bool (*count)(void *source, const struct query *query, struct scan *scan,
                  struct summary *summary, struct error *error);

    /* Offers the records with these ids in turn, whole, and skips those that are gone. It may stop
     * early: `done` is how many ids it has dealt with, which is at least one. */
    bool (*fetch)(void *source, const int64_t *ids, size_t count, size_t *done, struct scan *scan,
                  struct error *error);

    void (*close)(void *source);
};

/* Which source to search. */
struct source_address {
    const struct source_type *type;
    const char *location;
};

/* Fails if the search is cancelled or out of time. Call it every few milliseconds of work. */
bool scan_may_continue(const struct scan *scan, struct error *error);

/* Lends a candidate, with the value of the token for its place. Returns whether more are wanted.
 * It does not block, so it may be called within a transaction. */
bool scan_offer(struct scan *scan, const struct record *record, int64_t token);

/* Says that the scan has come as far as this place, though it offered no record there. */
void scan_advance(struct scan *scan, int64_t token);
