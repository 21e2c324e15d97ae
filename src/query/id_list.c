#include "query/id_list.h"

#include <stdlib.h>

#include "base/memory.h"

void id_list_free(struct id_list *list)
{
    free(list->ids);
    *list = (struct id_list){0};
}

void id_list_add(struct id_list *list, int64_t id)
{
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 64;
        list->ids = memory_resize(list->ids, list->capacity, sizeof *list->ids);
    }
    list->ids[list->count++] = id;
}

static int compare_ids(const void *left, const void *right)
{
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

void id_list_sort(struct id_list *list)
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

bool id_list_has(const struct id_list *list, int64_t id)
{
    return list->count && bsearch(&id, list->ids, list->count, sizeof id, compare_ids);
}
