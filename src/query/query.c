#include "query/query.h"

#include <sys/param.h>

#include "record/filter/filter_tree.h"

struct place place_previous(struct place place)
{
    if (place.id > INT64_MIN)
        return (struct place){place.stamp, place.id - 1};
    return place.stamp > INT64_MIN ? (struct place){place.stamp - 1, INT64_MAX} : place;
}

struct place place_next(struct place place)
{
    if (place.id < INT64_MAX)
        return (struct place){place.stamp, place.id + 1};
    return place.stamp < INT64_MAX ? (struct place){place.stamp + 1, INT64_MIN} : place;
}

struct query query_at(struct place place)
{
    struct query query = QUERY_ALL;
    query.after = place_previous(place);
    query.before = place_next(place);
    return query;
}

static void narrow(const struct filter_node *node, struct query *query)
{
    if (node->kind == FILTER_AND) {
        for (const struct filter_node *operand = node->operands; operand; operand = operand->next)
            narrow(operand, query);
    } else if (node->kind == FILTER_TIME) {
        struct time_range *range =
            node->property.kind == PROPERTY_TIME ? &query->time : &query->received;
        if (!(node->relation & FILTER_LESS))
            range->since = MAX(range->since, node->time);
        if (!(node->relation & FILTER_GREATER))
            range->until = MIN(range->until, node->time + 1);
    }
}

void query_narrow_ranges(struct query *query)
{
    if (query->filter)
        narrow(query->filter->root, query);
}

void query_resume(struct query *query, struct place place)
{
    *(query->order == QUERY_OLDEST_FIRST ? &query->after : &query->before) = place;
}
