/* The stack and the memo that a pickle's opcodes work on. Only pickle.c uses this. */
#pragma once

#include "base/wire.h"
#include "record/parse/python/pickle.h"

/* Any fault sets `input.failed`, which ends the run. Until then a step goes on with `spare`. */
struct pickle_machine {
    struct wire_reader input;
    struct field_list *scratch;
    struct pickle_value **stack; /* a mark is NULL */
    size_t depth;
    struct pickle_value **memo;
    size_t memo_count;
    struct pickle_value *values;
    size_t value_count;
    struct pickle_item *items; /* with room for a stackful more, for salvage_members */
    size_t item_count;
    size_t capacity; /* of each of those */
    struct pickle_value spare;
};

/* For a count of values: all above the last mark, which goes with them. */
#define PICKLE_MARKED SIZE_MAX

struct pickle_run {
    size_t from;
    size_t to;
};

struct pickle_machine pickle_machine_start(struct slice bytes, struct field_list *fields);

/* Hands the values over to the pickle, and frees the rest. */
struct pickle pickle_machine_finish(struct pickle_machine *machine, bool whole);

struct pickle_value *pickle_machine_fail(struct pickle_machine *machine);
void pickle_machine_push(struct pickle_machine *machine, struct pickle_value *value);
struct pickle_value *pickle_machine_top(struct pickle_machine *machine);
struct pickle_value *pickle_machine_pop(struct pickle_machine *machine);
struct pickle_value *pickle_machine_make(struct pickle_machine *machine, enum pickle_kind kind,
                                         struct slice text);

/* The values stay readable until the next push. */
struct pickle_run pickle_machine_pop_run(struct pickle_machine *machine, size_t wanted);

void pickle_machine_push_tuple(struct pickle_machine *machine, size_t count);

/* An object that is given items, such as an OrderedDict, is from then on a plain container. */
void pickle_machine_extend(struct pickle_machine *machine, enum pickle_kind kind, size_t count);

/* Python numbers the entries in order, from 0 or from 1. */
void pickle_machine_remember(struct pickle_machine *machine, uint64_t index);

void pickle_machine_recall(struct pickle_machine *machine, uint64_t index);
