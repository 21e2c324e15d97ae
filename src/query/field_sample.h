/* Collects the fields and values in a sample of records, within fixed limits on memory. */
#pragma once

#include "base/name_table.h"
#include "query/aggregate/groups.h"

enum { FIELD_SAMPLE_MOST_RECORDS = 2000 };

struct sampled_field {
    struct name_entry entry; /* its name is the full one, such as "host" or "fields.user" */
    struct property property;
    uint64_t records; /* how many records have the field */
    bool has_others;  /* values that are not numbers, */
    bool has_numbers; /* plain numbers, */
    bool has_durations;
    bool is_extracted;
    struct groups values; /* only those that start with the sample's `prefix` */
};

/* Start from a zeroed struct. */
struct field_sample {
    const struct property *only; /* or NULL for all fields */
    struct slice prefix;         /* of the values that are wanted, in any ASCII case */

    uint64_t records;
    bool is_full; /* it takes no more records */
    bool lacks_fields;
    struct sampled_field **fields;
    size_t count;

    size_t bytes;
    struct name_table table;
    struct arena memory;
    struct buffer name;
};

void field_sample_free(struct field_sample *sample);

/* `stored` is the same record before any stage changed it. */
void field_sample_add(struct field_sample *sample, const struct record *record,
                      const struct record *stored);

/* Puts the header's fields first, and then the commonest. */
void field_sample_sort(struct field_sample *sample);

/* Whether the functions of `stats` can take all of its values. */
static inline bool sampled_field_is_numeric(const struct sampled_field *field)
{
    return !field->has_others && field->has_numbers != field->has_durations;
}
