/* Runs the stages of a statement that give records on the workers of a search. */
#pragma once

#include "base/buffer.h"
#include "query/search.h"
#include "query/statement.h"

struct stage_runners {
    const struct statement *statement;
    struct search_refiner refiner;
    struct buffer made;
};

/* Gives a refiner that lasts until stage_runners_free, or NULL if there are no such stages. */
const struct search_refiner *stage_runners_init(struct stage_runners *runners,
                                                const struct statement *statement);

/* Accepts a zeroed struct. */
void stage_runners_free(struct stage_runners *runners);
