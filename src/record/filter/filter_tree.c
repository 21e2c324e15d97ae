#include "record/filter/filter_tree.h"

#include <stdlib.h>

#include "base/memory.h"

struct filter_node *filter_node_new(enum filter_kind kind, struct filter_node *operands)
{
    struct filter_node *node = memory_zeroed(sizeof *node);
    node->kind = kind;
    node->operands = operands;
    return node;
}

void filter_node_free(struct filter_node *node)
{
    while (node) {
        struct filter_node *next = node->next;
        filter_node_free(node->operands);
        if (node->kind == FILTER_REGEX)
            regex_free(node->regex);
        free(node->text);
        free(node);
        node = next;
    }
}

void filter_node_set_text(struct filter_node *node, char *text)
{
    node->text = text;
    node->text_length = strlen(text);
}

void filter_free(struct filter *filter)
{
    if (!filter)
        return;
    filter_node_free(filter->root);
    filter_free(filter->conjoined);
    free(filter->source);
    free(filter);
}

struct filter *filter_conjoin(struct filter *first, struct filter *second)
{
    if (first) {
        first->root->next = second->root;
        second->root = filter_node_new(FILTER_AND, first->root);
        first->root = NULL;
        second->conjoined = first;
    }
    return second;
}

static bool any_tests_route(const struct filter_node *node)
{
    for (; node; node = node->next) {
        if (node->property.kind == PROPERTY_PEER || node->property.kind == PROPERTY_INPUT ||
            any_tests_route(node->operands))
            return true;
    }
    return false;
}

bool filter_tests_route(const struct filter *filter)
{
    return any_tests_route(filter->root);
}
