#include "sink/sqlite/sqlite_ids.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"

struct collector {
    struct sqlite_ids *list;
    size_t room;
    bool *more; /* NULL if nobody asks, which spares the search for one more */
};

void sqlite_ids_free(struct sqlite_ids *list)
{
    free(list->ids);
    *list = (struct sqlite_ids){0};
}

void sqlite_ids_add(struct sqlite_ids *list, int64_t id)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->ids = memory_resize(list->ids, list->capacity, sizeof *list->ids);
    }
    list->ids[list->count++] = id;
}

static bool collect(void *context, const struct record *record)
{
    struct collector *collector = context;
    if (collector->room == 0) {
        if (collector->more)
            *collector->more = true;
        return false;
    }
    sqlite_ids_add(collector->list, (int64_t)record->position);
    return --collector->room > 0 || collector->more;
}

bool sqlite_ids_add_matches(struct sqlite_ids *list, struct sqlite_search *search,
                            const struct sqlite_query *query, size_t limit, bool *more,
                            struct error *error)
{
    if (more)
        *more = false;
    return sqlite_search_each(search, query, collect, &(struct collector){list, limit, more},
                              error);
}

static bool copy_host(void *host, const struct record *record)
{
    buffer_append(host, record->host);
    return true;
}

bool sqlite_ids_add_neighbours(struct sqlite_ids *list, struct sqlite_search *search, int64_t id,
                               size_t reach, struct error *error)
{
    struct buffer host = {0};
    size_t read = 0;
    bool done = sqlite_search_read(search, &id, 1, &read, copy_host, &host, error);
    if (done && host.length) {
        struct sqlite_query before = SQLITE_QUERY_ALL;
        before.host = buffer_slice(&host);
        struct sqlite_query after = before;
        before.before_id = after.after_id = id;
        after.oldest_first = true;
        done = sqlite_ids_add_matches(list, search, &before, reach, NULL, error) &&
               sqlite_ids_add_matches(list, search, &after, reach, NULL, error);
    }
    buffer_free(&host);
    return done;
}

static int compare_ids(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void sqlite_ids_sort(struct sqlite_ids *list)
{
    if (list->count == 0)
        return;
    qsort(list->ids, list->count, sizeof *list->ids, compare_ids);
    size_t kept = 1;
    for (size_t i = 1; i < list->count; i++) {
        if (list->ids[i] != list->ids[kept - 1])
            list->ids[kept++] = list->ids[i];
    }
    list->count = kept;
}

bool sqlite_ids_has(const struct sqlite_ids *list, int64_t id)
{
    return list->count && bsearch(&id, list->ids, list->count, sizeof id, compare_ids);
}
