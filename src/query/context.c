/* Each match takes a small pass in either direction, for its host alone. They go in the order of
 * the matches, so that a source can keep what it has decoded. The neighbours of different hosts
 * interleave, so all are found before any is visited. */
#include "query/context.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/name_table.h"
#include "record/packed.h"

/* Beyond this only the places are kept, and each record is read again for its visit. */
#define MOST_HELD (8 * MIB)
#define NOT_HELD UINT32_MAX

struct host {
    struct name_entry entry;
    struct place covered; /* the host's neighbours up to this place are already found */
};

struct line {
    struct place place;
    struct host *host; /* only for a match */
    uint32_t start;    /* in `held`, or NOT_HELD */
};

struct excerpt {
    const struct context_request *request;
    struct line *lines;
    size_t count;
    size_t capacity;
    struct buffer held;
    struct name_table hosts;
    struct arena memory;
    struct place known; /* the neighbours up to here have their lines */
    bool is_match;      /* of the record that is read again */
    bool goes_on;
};

static void add_line(struct excerpt *excerpt, const struct record *record, struct place place,
                     struct host *host)
{
    if (excerpt->count == excerpt->capacity) {
        excerpt->capacity = 2 * excerpt->capacity + 64;
        excerpt->lines = memory_resize(excerpt->lines, excerpt->capacity, sizeof(struct line));
    }
    bool has_room = excerpt->held.length < MOST_HELD;
    excerpt->lines[excerpt->count++] =
        (struct line){place, host, has_room ? (uint32_t)excerpt->held.length : NOT_HELD};
    if (has_room)
        packed_append(&excerpt->held, record);
}

static bool add_match(void *context, const struct record *record, struct place place)
{
    struct excerpt *excerpt = context;
    struct name_entry *entry = name_table_find(&excerpt->hosts, record->host);
    if (!entry) {
        struct host *host = arena_take(&excerpt->memory, sizeof *host + record->host.length);
        *host = (struct host){{.name = {(char *)(host + 1), record->host.length}}, PLACE_START};
        if (record->host.length)
            memcpy(host + 1, record->host.data, record->host.length);
        entry = &host->entry;
        name_table_add(&excerpt->hosts, entry);
    }
    add_line(excerpt, record, place, CONTAINER_OF(entry, struct host, entry));
    return true;
}

static bool add_neighbour(void *context, const struct record *record, struct place place)
{
    struct excerpt *excerpt = context;
    if (place_is_before(excerpt->known, place))
        add_line(excerpt, record, place, NULL);
    return true;
}

static bool add_neighbours(struct search *search, struct excerpt *excerpt, struct line match,
                           struct error *error)
{
    struct host *host = match.host;
    if (!host->entry.name.length || !excerpt->request->reach)
        return true;
    struct query earlier = QUERY_ALL;
    earlier.host = host->entry.name;
    struct query later = earlier;
    later.order = QUERY_OLDEST_FIRST;
    earlier.after = excerpt->known = host->covered;
    earlier.before = later.after = match.place;
    struct search_visitor visitor = {add_neighbour, excerpt, excerpt->request->reach, NULL};
    bool done = search_each(search, &earlier, &visitor, error) &&
                search_each(search, &later, &visitor, error);
    host->covered = search_reached(search);
    return done;
}

/* A record can be both a match and a neighbour. Its match sorts first, and is the one visited. */
static int compare_lines(const void *left, const void *right)
{
    const struct line *a = left;
    const struct line *b = right;
    int order = place_compare(a->place, b->place);
    return order ? order : (b->host != NULL) - (a->host != NULL);
}

static bool visit(void *context, const struct record *record, struct place place)
{
    (void)place;
    struct excerpt *excerpt = context;
    const struct context_request *request = excerpt->request;
    return excerpt->goes_on = request->visit(request->context, record, excerpt->is_match);
}

static bool visit_line(struct search *search, struct excerpt *excerpt, const struct line *line,
                       struct field_list *fields, struct error *error)
{
    excerpt->is_match = line->host != NULL;
    if (line->start == NOT_HELD) {
        struct query query = query_at(line->place);
        struct search_visitor visitor = {visit, excerpt, 1,
                                         line->host ? excerpt->request->refiner : NULL};
        return search_each(search, &query, &visitor, error);
    }
    struct slice packed = slice_after(buffer_slice(&excerpt->held), line->start);
    struct record record;
    packed_take(&packed, fields, &record);
    visit(excerpt, &record, line->place);
    return true;
}

bool context_visit(struct search *search, const struct query *query,
                   const struct context_request *request, bool *more, struct error *error)
{
    struct excerpt excerpt = {.request = request, .goes_on = true};
    struct search_visitor visitor = {add_match, &excerpt, request->limit, request->refiner};
    bool done = search_newest(search, query, &visitor, more, error);
    for (size_t i = 0, matches = excerpt.count; done && i < matches; i++)
        done = add_neighbours(search, &excerpt, excerpt.lines[i], error);
    if (excerpt.count)
        qsort(excerpt.lines, excerpt.count, sizeof *excerpt.lines, compare_lines);
    struct field_list fields = {0};
    for (size_t i = 0; done && excerpt.goes_on && i < excerpt.count; i++) {
        if (i == 0 || place_is_before(excerpt.lines[i - 1].place, excerpt.lines[i].place))
            done = visit_line(search, &excerpt, &excerpt.lines[i], &fields, error);
    }
    field_list_free(&fields);
    name_table_free(&excerpt.hosts);
    arena_free(&excerpt.memory);
    buffer_free(&excerpt.held);
    free(excerpt.lines);
    return done;
}
