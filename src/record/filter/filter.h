/* The filter language: see docs/filters.md. To walk a parsed filter, see filter_tree.h. */
#pragma once

#include "base/error.h"
#include "record/filter/record_index.h"

/* Immutable, so threads may share one. */
struct filter;

/* An error names the column of the mistake. */
struct filter *filter_parse(const char *text, struct error *error);

/* The same, and a failure also gives that column, counted in characters from 1. */
struct filter *filter_parse_and_point(const char *text, size_t *column, struct error *error);

/* Gives the names in a filter another meaning than property_parse does. A name may then also be
 * written like p95(took). */
struct filter_names {
    bool (*resolve)(const void *context, struct slice name, struct property *property,
                    struct error *error);
    const void *context;
};

/* For a filter inside a longer text. `names` may be NULL. The error does not say where the mistake
 * is, but `offset` does, in bytes. */
struct filter *filter_parse_piece(const char *text, const struct filter_names *names,
                                  size_t *offset, struct error *error);

/* Returns a filter that passes the records which both filters pass, and takes ownership of both.
 * `first` may be NULL. */
struct filter *filter_conjoin(struct filter *first, struct filter *second);

void filter_free(struct filter *filter);

/* Whether the filter tests `peer` or `input`, which change when a record is forwarded. */
bool filter_tests_route(const struct filter *filter);

/* The working memory of one thread, for any number of filters. */
struct filter_scratch;

struct filter_scratch *filter_scratch_new(void);
void filter_scratch_free(struct filter_scratch *scratch);

/* A filter is undecided if its answer hangs on a ~ pattern that gave up, or on a field that the
 * record may hold in a part that could not be read. */
enum filter_verdict { FILTER_FAILS, FILTER_PASSES, FILTER_UNDECIDED };

enum filter_verdict filter_judge(const struct filter *filter, const struct record *record,
                                 struct filter_scratch *scratch);

/* Bit masks over the members of a record_set. A record that is in neither mask fails the filter. */
struct filter_verdicts {
    uint64_t passing;
    uint64_t undecided;
};

/* Runs each test over the whole set, which is much faster than judging the records one by one. */
struct filter_verdicts filter_judge_many(const struct filter *filter, struct record_set set,
                                         struct filter_scratch *scratch);
