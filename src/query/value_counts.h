/* Counts records by the value of one field, in bounded memory. */
#pragma once

#include "base/name_table.h"
#include "record/property.h"

struct value_count {
    struct name_entry entry; /* its name is the value, unescaped, and empty if absent */
    uint64_t records;
    char bytes[];
};

struct value_counts {
    struct slice name; /* of the field, as it was given */
    struct property property;
    struct name_table table;
    size_t bytes; /* of the values and their counts */
    size_t most_bytes;
    uint64_t total;
    uint64_t uncounted; /* records whose value was new when there was no room for more */
};

/* Borrows the name. Fails if it is not that of a field that can be counted. */
bool value_counts_init(struct value_counts *counts, struct slice name, size_t most_bytes,
                       struct error *error);

/* Accepts a zeroed struct. */
void value_counts_free(struct value_counts *counts);

/* Counts so many records with this one's value. */
void value_counts_add(struct value_counts *counts, const struct record *record, uint64_t records);

struct top_values {
    const struct value_count **values; /* for the caller to free */
    size_t count;
    uint64_t others; /* records that have none of these values */
};

/* Gives up to `limit` values, the commonest first. Ties are in the order of their bytes. */
struct top_values value_counts_top(const struct value_counts *counts, size_t limit);
