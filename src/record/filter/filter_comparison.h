/* Decides what comparing a property with a value means, and makes the node that tests it. */
#pragma once

#include "record/filter/filter_token.h"
#include "record/filter/filter_tree.h"

struct filter_comparison {
    struct property property;
    bool is_regex;
    enum filter_relation relation;
    struct filter_token value;
};

/* On failure `offset` is that of the mistake in the value's source. */
struct filter_node *filter_comparison_node(const struct filter_comparison *comparison,
                                           size_t *offset, struct error *error);
