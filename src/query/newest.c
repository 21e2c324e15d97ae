/* The newest matches are found newest first, and held so that they can be visited in reverse. If
 * they are too many to hold, a second pass goes over the older of them. */
#include "base/memory.h"
#include "query/search_private.h"
#include "record/packed.h"

#define MOST_HELD (16 * MIB)

/* A trailer follows each held record, so that the records can be walked backwards. */
struct trailer {
    struct place place;
    size_t start;
};

struct newest {
    uint64_t room;
    bool has_more;
    struct buffer held;
    struct place oldest_held;
    struct place oldest;
};

static bool hold(void *context, const struct record *record, struct place place)
{
    struct newest *newest = context;
    newest->has_more = newest->room == 0;
    if (newest->has_more)
        return false;
    newest->room--;
    newest->oldest = place;
    if (newest->held.length < MOST_HELD) {
        struct trailer trailer = {place, newest->held.length};
        packed_append(&newest->held, record);
        buffer_append_bytes(&newest->held, &trailer, sizeof trailer);
        newest->oldest_held = place;
    }
    return true;
}

struct relay {
    const struct search_visitor *visitor;
    bool goes_on;
};

static bool relay_visit(void *context, const struct record *record, struct place place)
{
    struct relay *relay = context;
    return relay->goes_on = relay->visitor->visit(relay->visitor->context, record, place);
}

static bool visit_unheld(struct search *search, struct query query, const struct newest *newest,
                         struct relay *relay, struct error *error)
{
    if (!place_is_before(newest->oldest, newest->oldest_held))
        return true;
    query.after = place_previous(newest->oldest);
    query.before = newest->oldest_held;
    uint64_t undecided = search->gaps.undecided;
    struct search_visitor visitor = {relay_visit, relay, 0, relay->visitor->refiner};
    bool done = search_each(search, &query, &visitor, error);
    search->gaps.undecided = undecided; /* The first pass has counted them. */
    return done;
}

static void visit_held(struct slice held, struct relay *relay)
{
    struct field_list fields = {0};
    while (held.length && relay->goes_on) {
        struct trailer trailer;
        memcpy(&trailer, held.data + held.length - sizeof trailer, sizeof trailer);
        struct slice packed = slice_after(held, trailer.start);
        struct record record;
        packed_take(&packed, &fields, &record);
        relay_visit(relay, &record, trailer.place);
        held.length = trailer.start;
    }
    field_list_free(&fields);
}

bool search_newest(struct search *search, const struct query *query,
                   const struct search_visitor *visitor, bool *more, struct error *error)
{
    struct query forward = *query;
    struct query backward = *query;
    forward.order = QUERY_OLDEST_FIRST;
    backward.order = QUERY_NEWEST_FIRST;
    *more = false;
    if (visitor->limit == 0 || visitor->limit == UINT64_MAX)
        return search_each(search, &forward, visitor, error);
    struct newest newest = {.room = visitor->limit};
    struct search_visitor holder = {hold, &newest, visitor->limit + 1, visitor->refiner};
    struct relay relay = {visitor, true};
    bool done = search_each(search, &backward, &holder, error) &&
                visit_unheld(search, forward, &newest, &relay, error);
    if (done)
        visit_held(buffer_slice(&newest.held), &relay);
    *more = newest.has_more;
    buffer_free(&newest.held);
    return done;
}
