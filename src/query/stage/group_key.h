/* The key of a group of `stats` or `top`: the start of its interval, if there are any, and then its
 * values, each but the last after its length. */
#pragma once

#include "query/stage/stage.h"

/* Builds keys for one thread. Start with the first two members set. */
struct key_maker {
    const struct row_stage *stage;
    const struct answer_scope *scope;
    struct buffer key;
    struct time_range moment; /* times known to be in the interval that begins at `start` */
    int64_t start;
};

/* Returns the record's key, which is valid until the next call and no longer than the record. */
struct slice group_key_of(struct key_maker *maker, const struct record *record);

/* Takes the start of the interval off the key of a stage that has intervals. */
int64_t group_key_take_start(struct slice *key);

/* The rest are for keys without that start. This one orders them by their values in turn. */
int group_key_compare(struct slice a, struct slice b, const void *row_stage);

/* Makes a cell for each value. */
void group_key_to_cells(const struct row_stage *stage, struct slice key, struct cell *cells,
                        struct arena *memory);

/* Whether all its values are absent. */
static inline bool group_key_is_empty(const struct row_stage *stage, struct slice key)
{
    return key.length == (stage->by_count - 1) * sizeof(uint32_t);
}

/* The `list_needs` of a stage that reads its `by` and the fields of its aggregates. */
void group_key_list_needs(const struct stage *stage, struct stage_needs *needs);

/* Reads the full name of a field whose values are to be counted. */
bool group_key_parse_field(struct slice name, struct property *property, struct error *error);
