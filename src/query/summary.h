/* What the page shows beside its records: a histogram, and the commonest values of some fields.
 * They are counted in one pass, which can stop at a timeout and be taken up again. */
#pragma once

#include "query/aggregate/grouping.h"
#include "query/histogram.h"
#include "query/search.h"

enum { SUMMARY_MOST_FIELDS = 4 };

struct summary_field {
    struct slice name; /* as it was given */
    struct property property;
    struct grouping values; /* a group's key is the value, unescaped, and empty if absent */
};

/* Start from a zeroed struct, and give it a histogram. */
struct summary {
    size_t most_values; /* that summary_rank will be asked for; set it first */
    bool by_receipt;    /* the histogram goes by `received`, and not by `time` */
    struct histogram histogram;
    struct summary_field fields[SUMMARY_MOST_FIELDS];
    size_t field_count;

    uint64_t total;
    uint64_t undecided;
    bool is_partial;      /* time ran out, */
    struct place reached; /* so only the matches from here on are counted */
};

void summary_free(struct summary *summary);

/* Makes it count by this field too. Borrows the name. */
bool summary_count_by(struct summary *summary, struct slice name, struct error *error);

/* Sets the search's timeout, and leaves it at NEVER. `refiner` may be NULL. */
bool summary_count(struct summary *summary, struct search *search, const struct query *query,
                   const struct search_refiner *refiner, int64_t timeout, struct error *error);

/* Puts up to `limit` of the field's values first in its list, the commonest first, and says how
 * many. Ties are in the order of their bytes. */
size_t summary_rank(struct summary_field *field, size_t limit);
