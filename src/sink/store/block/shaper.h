/* Parts a record into its shape, which many records share, and its variables. */
#pragma once

#include "base/buffer.h"
#include "record/record.h"

/* A variable, by its place in the packed records. */
struct span {
    uint32_t offset;
    uint32_t length;
};

enum shape_detail {
    SHAPE_TEMPLATE, /* the message's words that look variable are slots */
    SHAPE_TEXT      /* all of the message is */
};

/* A zeroed struct is ready for use. */
struct shaper {
    const char *packed;  /* set by the caller */
    struct buffer spans; /* of struct span, which the caller empties */

    /* The rest is private. */
    struct buffer shape;
    struct buffer columns;
    struct buffer unescaped;
};

void shaper_free(struct shaper *shaper);

/* Takes a record that lies in `packed`. Appends its variables to `spans`, with the pid first, and
 * gives its shape as it is stored. That is padded, and lasts until the next call. */
struct slice shaper_split(struct shaper *shaper, const struct record *record,
                          enum shape_detail detail);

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
