#include "record/parse/field_list.h"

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
    buffer_free(&list->draft);
    *list = (struct field_list){0};
}

void field_list_reuse_memory(struct field_list *list)
{
    struct scratch_block *block = list->scratch;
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

struct slice field_list_copy(struct field_list *list, struct slice bytes)
{
    if (bytes.length)
        bytes.data = memcpy(field_list_scratch(list, bytes.length), bytes.data, bytes.length);
    return bytes;
}

struct slice field_list_join(struct field_list *list, struct slice prefix, struct slice name)
{
    size_t length = prefix.length + 1 + name.length;
    char *key = field_list_scratch(list, length);
    memcpy(key, prefix.data, prefix.length);
    key[prefix.length] = '.';
    memcpy(key + prefix.length + 1, name.data, name.length);
    return (struct slice){key, length};
}

void field_list_grow(struct field_list *list)
{
    list->capacity = list->capacity ? 2 * list->capacity : FEW_FIELDS;
    list->fields = memory_resize(list->fields, list->capacity, sizeof *list->fields);
}

/* Only a key that ends like an earlier one of its length needs to be compared. */
static bool has_repeats(const struct field_list *list)
{
    uint64_t seen = 0;
    for (size_t i = 0; i < list->count; i++) {
        struct slice key = list->fields[i].key;
        size_t outline = key.length ? key.length * 11 + (unsigned char)key.data[key.length - 1] : 0;
        uint64_t bit = UINT64_C(1) << outline % 64;
        if (seen & bit && field_list_find(list, 0, key) != &list->fields[i])
            return true;
        seen |= bit;
    }
    return false;
}

struct placed_key {
    struct slice key;
    size_t index;
};

static int compare_keys(const void *one, const void *other)
{
    struct slice a = ((const struct placed_key *)one)->key;
    struct slice b = ((const struct placed_key *)other)->key;
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return a.length ? memcmp(a.data, b.data, a.length) : 0;
}

/* Puts equal keys side by side, the earliest first. */
static int compare_places(const void *one, const void *other)
{
    size_t i = ((const struct placed_key *)one)->index;
    size_t j = ((const struct placed_key *)other)->index;
    int order = compare_keys(one, other);
    return order ? order : (i > j) - (i < j);
}

static struct slice numbered(struct field_list *list, struct slice key, size_t number)
{
    char suffix[sizeof "[18446744073709551615]"];
    size_t length = (size_t)snprintf(suffix, sizeof suffix, "[%zu]", number);
    char *text = field_list_scratch(list, key.length + length);
    if (key.length)
        memcpy(text, key.data, key.length);
    memcpy(text + key.length, suffix, length);
    return (struct slice){text, key.length + length};
}

void field_list_number_repeats(struct field_list *list)
{
    if (list->count <= FEW_FIELDS && !has_repeats(list))
        return;
    /* Sorted and not hashed, since a sender could choose keys that collide. */
    struct placed_key *sorted = memory_resize(NULL, list->count, sizeof *sorted);
    for (size_t i = 0; i < list->count; i++)
        sorted[i] = (struct placed_key){list->fields[i].key, i};
    qsort(sorted, list->count, sizeof *sorted, compare_places);
    for (size_t number = 1, i = 1; i < list->count; i++) {
        if (!slice_equals(sorted[i].key, sorted[i - 1].key)) {
            number = 1;
            continue;
        }
        struct placed_key renamed = sorted[i];
        do
            renamed.key = numbered(list, sorted[i].key, ++number);
        while (bsearch(&renamed, sorted, list->count, sizeof *sorted, compare_keys));
        list->fields[renamed.index].key = renamed.key;
    }
    free(sorted);
}
