#include "record/field_list.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

enum { FEW_FIELDS = 48, MOST_FIELDS_KEPT = 4096 };
#define FIRST_SCRATCH (4 * KIB)
#define MOST_SCRATCH_KEPT (256 * KIB)

/* A full block is not moved, since slices point into it, but joined by a larger one. */
struct scratch_block {
    struct scratch_block *older;
    size_t used;
    size_t size;
    char bytes[];
};

static void free_blocks(struct scratch_block *block)
{
    while (block) {
        struct scratch_block *older = block->older;
        free(block);
        block = older;
    }
}

void field_list_free(struct field_list *list)
{
    free_blocks(list->scratch);
    free(list->fields);
    *list = (struct field_list){0};
}

void field_list_clear(struct field_list *list)
{
    struct scratch_block *block = list->scratch;
    list->count = 0;
    if (list->capacity > MOST_FIELDS_KEPT || (block && block->size > MOST_SCRATCH_KEPT)) {
        field_list_free(list);
    } else if (block) {
        free_blocks(block->older);
        block->older = NULL;
        block->used = 0;
    }
}

char *field_list_scratch(struct field_list *list, size_t size)
{
    struct scratch_block *block = list->scratch;
    if (!block || block->size - block->used < size) {
        size_t room = size + (block ? 2 * block->size : FIRST_SCRATCH);
        block = memory_resize(NULL, sizeof *block + room, 1);
        *block = (struct scratch_block){.older = list->scratch, .size = room};
        list->scratch = block;
    }
    char *bytes = block->bytes + block->used;
    block->used += size;
    return bytes;
}

void field_list_add(struct field_list *list, struct field field)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity ? 2 * list->capacity : FEW_FIELDS;
        list->fields = memory_resize(list->fields, list->capacity, sizeof *list->fields);
    }
    list->fields[list->count++] = field;
}

static bool has_repeats(const struct field_list *list)
{
    for (size_t i = 1; i < list->count; i++) {
        for (size_t j = 0; j < i; j++) {
            if (slice_equals(list->fields[i].key, list->fields[j].key))
                return true;
        }
    }
    return false;
}

/* Orders indexes into `fields` so that equal keys are side by side, the earliest first. */
static int compare_indexes(const void *one, const void *other, void *fields)
{
    size_t i = *(const size_t *)one;
    size_t j = *(const size_t *)other;
    struct slice a = ((const struct field *)fields)[i].key;
    struct slice b = ((const struct field *)fields)[j].key;
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    int order = a.length ? memcmp(a.data, b.data, a.length) : 0;
    return order ? order : (i > j) - (i < j);
}

static struct slice numbered(struct field_list *list, struct slice key, size_t number)
{
    char suffix[sizeof "[18446744073709551615]"];
    size_t length = (size_t)snprintf(suffix, sizeof suffix, "[%zu]", number);
    char *text = field_list_scratch(list, key.length + length);
    memcpy(text, key.data, key.length);
    memcpy(text + key.length, suffix, length);
    return (struct slice){text, key.length + length};
}

void field_list_number_repeats(struct field_list *list)
{
    if (list->count <= FEW_FIELDS && !has_repeats(list))
        return;
    /* Sorted and not hashed, since a sender could choose keys that collide. */
    size_t *order = memory_resize(NULL, list->count, sizeof *order);
    for (size_t i = 0; i < list->count; i++)
        order[i] = i;
    qsort_r(order, list->count, sizeof *order, compare_indexes, list->fields);
    for (size_t first = 0, i = 1; i < list->count; i++) {
        struct slice *key = &list->fields[order[i]].key;
        if (slice_equals(*key, list->fields[order[first]].key))
            *key = numbered(list, *key, i - first + 1);
        else
            first = i;
    }
    free(order);
}
