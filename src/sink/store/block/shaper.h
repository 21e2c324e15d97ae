/* Splits a record into its shape, which many records share, and its variables. */
#pragma once

#include "base/buffer.h"
#include "record/record.h"

enum shape_detail {
    SHAPE_TEMPLATE, /* the message's words that look variable are slots */
    SHAPE_TEXT      /* the whole message is one slot */
};

/* A zeroed struct is ready for use. */
struct shaper {
    /* The variables of all records, kept close together because writing each column takes a pass
     * over them. The caller empties the buffer. */
    struct buffer variables;
    uint32_t variable_count; /* of the last record */

    /* The rest is private. */
    struct buffer shape;
    struct buffer columns;
    struct buffer unescaped;
};

void shaper_free(struct shaper *shaper);

/* Takes a packed record. Appends its variables, with the pid first, and gives its shape as it is
 * stored. That is padded, and lasts until the next call. */
struct slice shaper_split(struct shaper *shaper, const struct record *record,
                          struct slice usual_pid, enum shape_detail detail);

/* A variable is a byte of length and a copy, or else this byte and a struct slice. */
enum { SHAPER_LONG_VARIABLE = 160 };

/* Gives the padded variable at this offset in `variables`, and moves past it. */
ALWAYS_INLINE struct slice shaper_take_variable(const char *variables, uint32_t *offset)
{
    const char *at = variables + *offset;
    struct slice value = {at + 1, (uint8_t)*at};
    if (value.length < SHAPER_LONG_VARIABLE) {
        *offset += 1 + (uint32_t)value.length;
    } else {
        memcpy(&value, at + 1, sizeof value);
        *offset += 1 + (uint32_t)sizeof value;
    }
    return value;
}

/* The parts of a shape. */
struct shape_parts {
    uint8_t facility;
    uint8_t severity;
    uint8_t flags;
    struct slice app;
    struct slice msgid;
    struct slice message; /* these two are templates */
    struct slice structured_data;
    uint32_t field_count;
    uint32_t message_field_count;
    struct slice fields; /* for each its type, its key and its column */
};

/* Fails for bytes that are no shape. */
bool shape_parts_decode(struct slice shape, struct shape_parts *parts);
