#include "record/parse/field_list.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/short_slice.h"

enum { FEW_FIELDS = 48 };

void field_list_free(struct field_list *list)
{
    arena_free(&list->scratch);
    free(list->fields);
    buffer_free(&list->draft);
    *list = (struct field_list){.lasting = list->lasting};
}

void field_list_reuse_memory(struct field_list *list)
{
    if (list->capacity > FIELD_LIST_MOST_KEPT)
        field_list_free(list);
    arena_clear(&list->scratch);
}

struct field *field_list_keep(struct field_list *list)
{
    size_t size = list->count * sizeof *list->fields;
    if (list->capacity <= FIELD_LIST_MOST_KEPT)
        return memcpy(arena_take(list->lasting, size), list->fields, size);
    /* A very long list is handed over, and not held twice. */
    struct field *fields = arena_adopt(list->lasting, list->fields, size);
    list->fields = NULL;
    field_list_free(list);
    return fields;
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
    char *dot = short_slice_copy(prefix, key);
    *dot = '.';
    short_slice_copy(name, dot + 1);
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

static int compare_keys(struct slice a, struct slice b)
{
    if (a.length != b.length)
        return a.length < b.length ? -1 : 1;
    return a.length ? memcmp(a.data, b.data, a.length) : 0;
}

/* Puts the places of equal keys side by side, the earliest first. */
static int compare_places(const void *one, const void *other, void *context)
{
    const struct field *fields = context;
    uint32_t i = *(const uint32_t *)one;
    uint32_t j = *(const uint32_t *)other;
    int order = compare_keys(fields[i].key, fields[j].key);
    return order ? order : (i > j) - (i < j);
}

/* Compares the list's draft with the key at a place. */
static int compare_draft(const void *context, const void *place)
{
    const struct field_list *list = context;
    return compare_keys(buffer_slice(&list->draft), list->fields[*(const uint32_t *)place].key);
}

static void draft_numbered(struct field_list *list, struct slice key, uint32_t number)
{
    list->draft.length = 0;
    buffer_append(&list->draft, key);
    buffer_append_byte(&list->draft, '[');
    buffer_append_decimal(&list->draft, number);
    buffer_append_byte(&list->draft, ']');
}

/* Sorted and not hashed, since a sender could choose keys that collide. */
static __attribute__((noinline)) void number_repeats(struct field_list *list)
{
    struct field *fields = list->fields;
    uint32_t *sorted = memory_resize(NULL, list->count, sizeof *sorted);
    for (uint32_t i = 0; i < list->count; i++)
        sorted[i] = i;
    qsort_r(sorted, list->count, sizeof *sorted, compare_places, fields);
    /* No key changes until all numbers are chosen, since that would spoil the order. */
    uint32_t *numbers = memory_zeroed(list->count * sizeof *numbers);
    for (uint32_t number = 1, i = 1; i < list->count; i++) {
        struct slice key = fields[sorted[i]].key;
        if (!slice_equals(key, fields[sorted[i - 1]].key)) {
            number = 1;
            continue;
        }
        do
            draft_numbered(list, key, ++number);
        while (bsearch(list, sorted, list->count, sizeof *sorted, compare_draft));
        numbers[sorted[i]] = number;
    }
    for (size_t i = 0; i < list->count; i++) {
        if (numbers[i]) {
            draft_numbered(list, fields[i].key, numbers[i]);
            fields[i].key = field_list_copy(list, buffer_slice(&list->draft));
        }
    }
    free(numbers);
    free(sorted);
}

void field_list_number_repeats(struct field_list *list)
{
    if (list->count > FEW_FIELDS || has_repeats(list))
        number_repeats(list);
}
