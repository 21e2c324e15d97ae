#include "query/context.h"

#include <stdlib.h>

#include "base/memory.h"
#include "record/packed.h"

struct held {
    struct place place;
    size_t start;
    bool is_match;
};

struct holding {
    struct buffer packed;
    struct buffer list;
    bool is_match;
};

static bool hold(void *context, const struct record *record, struct place place)
{
    struct holding *holding = context;
    struct held held = {place, holding->packed.length, holding->is_match};
    buffer_append_bytes(&holding->list, &held, sizeof held);
    packed_append(&holding->packed, record);
    return true;
}

static int compare_held(const void *left, const void *right)
{
    const struct held *a = left;
    const struct held *b = right;
    int order = place_is_before(b->place, a->place) - place_is_before(a->place, b->place);
    return order ? order : b->is_match - a->is_match;
}

static struct held unpack(const struct holding *holding, size_t index, struct field_list *fields,
                          struct record *record)
{
    struct held held;
    memcpy(&held, holding->list.data + index * sizeof held, sizeof held);
    struct slice packed = slice_after(buffer_slice(&holding->packed), held.start);
    packed_take(&packed, fields, record);
    return held;
}

bool context_visit(struct search *search, const struct query *query,
                   const struct context_request *request, bool *more, struct error *error)
{
    struct holding holding = {.is_match = true};
    struct search_visitor holder = {hold, &holding, request->limit, request->refiner};
    bool done = search_newest(search, query, &holder, more, error);
    holding.is_match = false;
    holder = (struct search_visitor){hold, &holding, request->reach, NULL};
    struct field_list fields = {0};
    struct record record;
    size_t count = holding.list.length / sizeof(struct held);
    for (size_t i = 0; done && request->reach && i < count; i++) {
        struct query earlier = QUERY_ALL;
        struct place place = unpack(&holding, i, &fields, &record).place;
        char *host = slice_to_text(record.host);
        earlier.host = slice_from_text(host);
        struct query later = earlier;
        later.order = QUERY_OLDEST_FIRST;
        earlier.before = later.after = place;
        done = !*host || (search_each(search, &earlier, &holder, error) &&
                          search_each(search, &later, &holder, error));
        free(host);
    }
    count = holding.list.length / sizeof(struct held);
    if (count)
        qsort(holding.list.data, count, sizeof(struct held), compare_held);
    struct place last = PLACE_START;
    for (size_t i = 0; done && i < count; i++) {
        struct held held = unpack(&holding, i, &fields, &record);
        if (place_is_before(last, held.place) &&
            !request->visit(request->context, &record, held.is_match))
            break;
        last = held.place;
    }
    field_list_free(&fields);
    buffer_free(&holding.list);
    buffer_free(&holding.packed);
    return done;
}
