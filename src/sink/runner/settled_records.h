/* Records that have been dealt with out of turn: set aside, given up, or delivered as a witness.
 * When the sink comes to one, perhaps again after a failure, it only counts it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum settlement { SETTLED_DELIVERED, SETTLED_ASIDE, SETTLED_GIVEN_UP };

struct settled_record {
    uint64_t position;
    enum settlement how;
};

/* In order of position. It starts zeroed, and belongs to one thread. */
struct settled_records {
    struct settled_record *items; /* for the owner to free */
    size_t count;
};

void settled_records_add(struct settled_records *records, struct settled_record record);

size_t settled_records_count_before(const struct settled_records *records, uint64_t position);

/* NULL if the record has not been dealt with. */
static inline const struct settled_record *
settled_records_find(const struct settled_records *records, uint64_t position)
{
    if (records->count == 0 || position > records->items[records->count - 1].position)
        return NULL;
    const struct settled_record *next =
        &records->items[settled_records_count_before(records, position)];
    return next->position == position ? next : NULL;
}

void settled_records_drop_before(struct settled_records *records, uint64_t position);
