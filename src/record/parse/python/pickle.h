/* Reads a Python pickle, of protocol 1 to 5, as data. Nothing is executed: a call that would make
 * an object is only noted. Values may be shared and may hold themselves, so a walk needs limits. */
#pragma once

#include "record/parse/field_list.h"

enum pickle_kind {
    PICKLE_LITERAL, /* `text` is an integer, true, false or null, as JSON writes them */
    PICKLE_FLOAT,
    PICKLE_TEXT,
    PICKLE_BYTES,
    PICKLE_LIST,   /* also a tuple or a set */
    PICKLE_DICT,   /* keys and values take turns */
    PICKLE_OBJECT, /* `text` is like "decimal.Decimal"; also a class or a function itself */
};

struct pickle_item {
    struct pickle_value *value;
    struct pickle_item *next;
};

struct pickle_value {
    enum pickle_kind kind;
    struct slice text;
    struct slice source; /* the opcode that made it, with its argument */
    double real;
    struct pickle_item *first; /* the contents; for an object, the arguments that would make it */
    struct pickle_item *last;
    struct pickle_value *state; /* what an object would be given afterwards */
};

/* Also the most items, the most memo entries and the deepest stack. */
enum { PICKLE_MOST_VALUES = 16384 };

struct pickle {
    struct pickle_value *root; /* NULL if nothing could be read */
    bool whole;
    struct pickle_value *values; /* all that were made, in order, also those outside the root */
    size_t value_count;
    size_t used;               /* how many bytes were understood */
    struct pickle_item *items; /* private */
};

/* The values borrow from `bytes` and from the scratch room of `fields`. Where the bytes end early,
 * pass the limit or make no sense, the root is an outermost dict with the members up to there, of
 * which the last may be cut. */
struct pickle pickle_parse(struct slice bytes, struct field_list *fields);
void pickle_free(struct pickle *pickle);

/* NULL if there are not so many, or if `value` is NULL. */
const struct pickle_value *pickle_item_at(const struct pickle_value *value, size_t index);
