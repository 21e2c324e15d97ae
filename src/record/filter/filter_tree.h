/* A filter's syntax tree, for code that evaluates it or translates it into another language.
 *
 * It has fewer forms than the language: `!=` and `!~` become FILTER_NOT, and a list FILTER_OR.
 * Every test takes an absent value as empty text. The depth is limited, so a walk may recurse. */
#pragma once

#include "net/address.h"
#include "record/filter/filter.h"
#include "record/filter/glob.h"
#include "record/filter/regex.h"
#include "record/filter/words.h"
#include "record/number.h"
#include "record/property.h"

enum filter_kind {
    FILTER_AND, /* of one or more operands */
    FILTER_OR,
    FILTER_NOT,      /* of one operand */
    FILTER_WORDS,    /* the words of the message, or of a field's value, hold `text`: see words.h */
    FILTER_TEXT,     /* the property is `text` */
    FILTER_GLOB,     /* it is not empty, and matches the glob in `text` */
    FILTER_REGEX,    /* it holds `regex`, whose source is `text` */
    FILTER_NUMBER,   /* it is a number, in `relation` to `number`, whose source is `text` */
    FILTER_TIME,     /* it is in `relation` to `time` */
    FILTER_NETWORK,  /* it is an address in `network` */
    FILTER_PRIORITY, /* the severity's or facility's number is among `priorities` */
};

/* The outcomes of comparing the record's value with the filter's that pass the test. */
enum filter_relation {
    FILTER_LESS = 1,
    FILTER_EQUAL = 2,
    FILTER_GREATER = 4,
    FILTER_AT_MOST = FILTER_LESS | FILTER_EQUAL,
    FILTER_AT_LEAST = FILTER_GREATER | FILTER_EQUAL,
};

struct filter_node {
    enum filter_kind kind;
    struct filter_node *operands; /* the first; the rest follow by `next` */
    struct filter_node *next;

    struct property property;
    enum filter_relation relation;
    bool ignores_case; /* for text, globs and patterns */
    char *text;
    size_t text_length;
    union {
        struct phrase phrase;
        struct regex *regex;
        struct number number;
        int64_t time;
        struct network network;
        uint32_t priorities; /* bit N stands for number N */
    };
};

struct filter {
    char *source; /* the filter's text, which the keys of fields point into */
    struct filter_node *root;
    struct filter *conjoined; /* an earlier filter, kept for its source */
};

/* Takes over `operands`, which is NULL for a test. */
struct filter_node *filter_node_new(enum filter_kind kind, struct filter_node *operands);

/* Frees the node, its operands, and the nodes after it. */
void filter_node_free(struct filter_node *node);

/* Takes over `text`. */
void filter_node_set_text(struct filter_node *node, char *text);

static inline struct slice filter_node_text(const struct filter_node *node)
{
    return (struct slice){node->text, node->text_length};
}

/* `order` is negative, zero or positive, as from strcmp. */
static inline bool filter_relation_holds(enum filter_relation relation, int64_t order)
{
    if (order == 0)
        return relation & FILTER_EQUAL;
    return relation & (order < 0 ? FILTER_LESS : FILTER_GREATER);
}
