/* Finds which of an input's records the store holds already, where no bookmark can tell: the server
 * stored them as they arrived, or they came in a longer copy of the file.
 *
 * Records are the same if their second, host, message and fields are. Each stored record stands for
 * one record of the input, so a line that is repeated keeps its count. It takes one bit of memory
 * for each record, beyond a fixed amount. */
#pragma once

#include "query/search.h"

enum overlap_scope {
    /* Does not match lines against lines imported earlier, since two files may have a line in
     * common and both copies count. */
    OVERLAP_OTHER_WAYS,
    OVERLAP_ALL
};

struct overlap;

/* When the oldest record that came through an input was received, or NEVER. */
int64_t overlap_first_received(struct source_address store);

/* Borrows the address and the flag. */
struct overlap *overlap_new(struct source_address store, enum overlap_scope scope, bool has_rules,
                            const atomic_bool *interrupted);
void overlap_free(struct overlap *overlap);

/* Give it the records in order, and then finish. After a failure, only free may be called. */
bool overlap_add(struct overlap *overlap, const struct record *record, struct error *error);
bool overlap_finish(struct overlap *overlap, struct error *error);

uint64_t overlap_count(const struct overlap *overlap);

/* Whether the store holds the record that was added as that number, counted from 0. */
bool overlap_holds(const struct overlap *overlap, uint64_t number);
