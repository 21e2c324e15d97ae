/* Takes the records that pass a statement's filter through its stages, on any number of threads,
 * and makes the rows. It does not know where the records come from. */
#pragma once

#include "query/answer.h"

struct row_builder;

/* Borrows the statement and the scope. Adjusts `query`, which comes from answer_query, to read what
 * the stages need. Fails as answer_check does. */
struct row_builder *row_builder_new(const struct statement *statement,
                                    const struct answer_scope *scope, struct query *query,
                                    struct error *error);
void row_builder_free(struct row_builder *builder);

/* Gives the state of one thread, which lasts until the end of the pass. The context is the builder.
 * Calls must not overlap. */
void *row_builder_add_worker(void *context);

/* Adds `count` records that are alike in what the query asked for. */
void row_builder_add(void *state, const struct record *record, uint64_t count);

/* Call it when all the workers have finished. Returns whether it needs the matches once more. */
bool row_builder_end_pass(struct row_builder *builder);

/* After the last pass, fills a zeroed table. */
void row_builder_finish(struct row_builder *builder, struct table *table);
