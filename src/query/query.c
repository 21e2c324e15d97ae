#include "query/query.h"

#include <sys/param.h>

#include "record/filter/filter_tree.h"

static void narrow(const struct filter_node *node, struct query *query)
{
    if (node->kind == FILTER_AND) {
        for (const struct filter_node *operand = node->operands; operand; operand = operand->next)
            narrow(operand, query);
    } else if (node->kind == FILTER_TIME && node->property.kind == PROPERTY_RECEIVED) {
        if (!(node->relation & FILTER_LESS))
            query->since = MAX(query->since, node->time);
        if (!(node->relation & FILTER_GREATER))
            query->until = MIN(query->until, node->time + 1);
    }
}

void query_narrow_range(struct query *query)
{
    if (query->filter)
        narrow(query->filter->root, query);
}

void query_resume(struct query *query, struct page_token token)
{
    *(query->oldest_first ? &query->after : &query->before) = token;
}
