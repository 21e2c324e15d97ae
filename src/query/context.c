#include "query/context.h"

#include "base/buffer.h"

struct centre {
    struct id_list *list;
    struct buffer host;
};

static bool take_centre(void *context, const struct record *record)
{
    struct centre *centre = context;
    id_list_add(centre->list, (int64_t)record->position);
    buffer_append(&centre->host, record->host);
    return true;
}

bool context_collect(struct search *search, int64_t id, size_t reach, struct id_list *list,
                     struct error *error)
{
    struct centre centre = {.list = list};
    struct id_list only = {.ids = &id, .count = 1};
    bool done = search_fetch(search, &only, take_centre, NULL, &centre, error);
    if (done && centre.host.length) {
        struct query earlier = QUERY_ALL;
        earlier.host = buffer_slice(&centre.host);
        struct query later = earlier;
        later.oldest_first = true;
        earlier.before = later.after = search_progress(search).token;
        done = search_collect(search, &earlier, reach, list, NULL, error) &&
               search_collect(search, &later, reach, list, NULL, error);
    }
    buffer_free(&centre.host);
    return done;
}
