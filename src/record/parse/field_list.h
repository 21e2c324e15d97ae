/* The fields of the record being parsed, and room for those of its bytes that are not in the frame.
 * A zeroed struct is an empty list. Memory is kept from one record to the next, unless a record
 * needed very much. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/decimal.h"
#include "record/record.h"

/* Each member of an object repeats the object's key, so under a longer key an object stays JSON. */
enum { FIELD_LONGEST_PREFIX = 128 };

enum { FIELD_LIST_MOST_KEPT = 4096 };

struct field_list {
    struct field *fields;
    size_t count; /* may be lowered, to take back the last fields */
    size_t capacity;
    struct arena scratch;
    struct arena *lasting; /* if not NULL, it gives the room in place of `scratch` */
    struct buffer draft;   /* where a value of unknown length can be made, before field_list_copy */
};

void field_list_free(struct field_list *list);

/* Only for field_list_clear. */
void field_list_reuse_memory(struct field_list *list);

/* Forgets the fields, and all that field_list_scratch gave out. */
static inline void field_list_clear(struct field_list *list)
{
    list->count = 0;
    if (list->capacity > FIELD_LIST_MOST_KEPT || list->scratch.size)
        field_list_reuse_memory(list);
}

/* Room for `size` bytes, which stay where they are until the list is cleared. */
ALWAYS_INLINE char *field_list_scratch(struct field_list *list, size_t size)
{
    return arena_take(list->lasting ? list->lasting : &list->scratch, size);
}

/* Moves the fields themselves to the `lasting` arena. The list is to be cleared next. */
struct field *field_list_keep(struct field_list *list);

/* A copy in that room. */
struct slice field_list_copy(struct field_list *list, struct slice bytes);

/* The key "prefix.name", in that room. */
struct slice field_list_join(struct field_list *list, struct slice prefix, struct slice name);

/* Only for field_list_add. */
void field_list_grow(struct field_list *list);

/* Borrows the field's bytes. */
ALWAYS_INLINE void field_list_add(struct field_list *list, struct field field)
{
    if (__builtin_expect(list->count == list->capacity, 0))
        field_list_grow(list);
    list->fields[list->count++] = field;
}

/* Adds nothing for an empty text. */
static inline void field_list_add_text(struct field_list *list, struct slice key, struct slice text)
{
    if (text.length)
        field_list_add(list, (struct field){key, text, FIELD_TEXT});
}

/* The earliest field with that key, from the place `first` on, or NULL. */
ALWAYS_INLINE const struct field *field_list_find(const struct field_list *list, size_t first,
                                                  struct slice key)
{
    for (size_t i = first; i < list->count; i++) {
        if (slice_equals(list->fields[i].key, key))
            return &list->fields[i];
    }
    return NULL;
}

/* Makes the keys unique: the second field of a key becomes "key[2]", and so on, skipping any
 * such key that is taken. */
void field_list_number_repeats(struct field_list *list);

/* Whether `key` is `first`, or one of those that its repeats get. */
static inline bool field_list_is_key_or_repeat(struct slice key, struct slice first)
{
    if (key.length <= first.length)
        return slice_equals(key, first);
    struct slice number = slice_after(key, first.length + 1);
    return key.data[first.length] == '[' && key.data[key.length - 1] == ']' && number.length > 1 &&
           decimal_span(number) == number.length - 1 && slice_starts_with(key, first);
}
