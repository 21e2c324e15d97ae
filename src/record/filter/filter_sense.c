#include "record/filter/filter_sense.h"

#include "record/filter/filter_tree.h"

/* Whether two tests require different texts of one property. Keys of `fields` are exempt, since a
 * repeated key has several values. */
static bool needs_other_text(const struct filter_node *a, const struct filter_node *b)
{
    return a->kind == FILTER_TEXT && b->kind == FILTER_TEXT &&
           a->property.kind == b->property.kind && a->property.kind != PROPERTY_FIELD &&
           !(a->ignores_case ? slice_is_keyword(filter_node_text(a), b->text)
                             : slice_equals(filter_node_text(a), filter_node_text(b)));
}

/* Whether it is plain that no record passes both. */
static bool are_exclusive(const struct filter_node *a, const struct filter_node *b)
{
    if (a->kind != FILTER_AND && a->kind != FILTER_OR) {
        if (b->kind == FILTER_AND || b->kind == FILTER_OR)
            return are_exclusive(b, a);
        if (a->kind == FILTER_PRIORITY && b->kind == FILTER_PRIORITY)
            return a->property.kind == b->property.kind && !(a->priorities & b->priorities);
        return needs_other_text(a, b);
    }
    bool needs_all = a->kind == FILTER_OR;
    for (const struct filter_node *operand = a->operands; operand; operand = operand->next) {
        if (are_exclusive(operand, b) != needs_all)
            return !needs_all;
    }
    return needs_all;
}

bool filter_sense_check(const struct filter *filter, struct error *error)
{
    return !are_exclusive(filter->root, filter->root) ||
           error_set(error, "no record can pass this filter, since a field has only one value; "
                            "for either of two, write \"or\", or a list such as app in (a, b)");
}

static bool needs_input(const struct filter_node *node, const char *input)
{
    for (const struct filter_node *operand = node->kind == FILTER_AND ? node->operands : NULL;
         operand; operand = operand->next) {
        if (needs_input(operand, input))
            return true;
    }
    return node->kind == FILTER_TEXT && node->property.kind == PROPERTY_INPUT &&
           strcmp(node->text, input) == 0;
}

bool filter_sense_needs_input(const struct filter *filter, const char *input)
{
    return needs_input(filter->root, input);
}

static void list_inputs(const struct filter_node *node,
                        void (*visit)(void *context, const char *name), void *context)
{
    for (; node; node = node->next) {
        if (node->kind == FILTER_TEXT && node->property.kind == PROPERTY_INPUT)
            visit(context, node->text);
        list_inputs(node->operands, visit, context);
    }
}

void filter_sense_list_inputs(const struct filter *filter,
                              void (*visit)(void *context, const char *name), void *context)
{
    list_inputs(filter->root, visit, context);
}
