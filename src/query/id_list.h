/* A list of the ids of stored records. It takes little memory, and search_fetch gives the rest. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A zeroed struct is an empty list. */
struct id_list {
    int64_t *ids;
    size_t count;
    size_t capacity;
};

void id_list_free(struct id_list *list);

void id_list_add(struct id_list *list, int64_t id);

/* Puts the oldest first, and drops repeats. */
void id_list_sort(struct id_list *list);

/* The list must be sorted. */
bool id_list_has(const struct id_list *list, int64_t id);
