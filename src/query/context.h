/* The context of a record: what the same host logged just before and after it. */
#pragma once

#include "query/search.h"

/* Borrows the record, and returns whether to go on. It may block. */
typedef bool context_visitor(void *context, const struct record *record, bool is_match);

struct context_request {
    uint64_t limit;                       /* the newest so many matches, or 0 for all */
    const struct search_refiner *refiner; /* for the matches, or NULL */
    uint64_t reach;                       /* how many neighbours on either side of each */
    context_visitor *visit;
    void *context;
};

/* Visits the matches and their neighbours, each once and oldest first, and says whether there are
 * older matches. Neighbours need not pass the filter or lie in the range. */
bool context_visit(struct search *search, const struct query *query,
                   const struct context_request *request, bool *more, struct error *error);
