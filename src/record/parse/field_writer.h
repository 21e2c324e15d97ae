/* Turns a tree of values into fields, within a budget of bytes. The members of a nested object get
 * keys like "a.b"; other containers become JSON text. Set `fields` and `room`, and zero the rest.
 *
 * A function that returns false has run out of room. */
#pragma once

#include "base/buffer.h"
#include "record/parse/field_list.h"

struct field_writer {
    struct field_list *fields;
    size_t room;
    struct buffer key;  /* of the next field */
    struct buffer json; /* its value, while the caller builds that */
};

/* The fields stay valid. */
void field_writer_free(struct field_writer *writer);

/* Whether an object with the current key may be flattened. */
static inline bool field_writer_may_flatten(const struct field_writer *writer)
{
    return writer->key.length <= FIELD_LONGEST_PREFIX;
}

/* Keeps the first `prefix` bytes of the key, and puts `name` after them. */
void field_writer_set_key(struct field_writer *writer, size_t prefix, struct slice name);

/* Copies the key and the value. */
bool field_writer_add(struct field_writer *writer, struct slice value, enum field_type type);

/* These append to `json`. */
bool field_writer_append(struct field_writer *writer, struct slice json);
bool field_writer_append_string(struct field_writer *writer, struct slice text);

/* Adds a field whose value is `json`, and empties that. */
bool field_writer_add_json(struct field_writer *writer);
