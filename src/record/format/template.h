/* Text with {field}s in it, as formats and paths share it. {{ and }} stand for braces. */
#pragma once

#include "base/buffer.h"
#include "record/property.h"
#include "record/time/time_text.h"

enum template_part_kind { TEMPLATE_LITERAL, TEMPLATE_PROPERTY, TEMPLATE_DATE, TEMPLATE_ALL_FIELDS };

struct template_part {
    enum template_part_kind kind;
    struct slice literal;
    struct property property;
    bool json;     /* written {name:json} */
    bool is_short; /* written {name:short} */
};

/* No literal is empty, and no two are neighbours. The parts' slices point into `text`. */
struct template_parts {
    struct template_part *parts;
    size_t count;
    char *text;
};

/* On failure there is nothing to free. */
bool template_parse(struct slice text, struct template_parts *parsed, struct error *error);
/* The same for a format, which alone may hold {fields}. */
bool template_parse_format(struct slice text, struct template_parts *parsed, struct error *error);
void template_free(struct template_parts *parsed);

/* If a field is a time or the date, appends that and returns true. */
static inline bool template_append_time(const struct template_part *part,
                                        const struct record *record, struct time_text *time,
                                        struct time_text *received, struct buffer *out)
{
    if (part->kind == TEMPLATE_DATE)
        time_text_append_date(received, record->received, out);
    else if (part->property.kind == PROPERTY_TIME)
        time_text_append(time, record->time, out);
    else if (part->property.kind == PROPERTY_RECEIVED)
        time_text_append(received, record->received, out);
    else
        return false;
    return true;
}

/* A host's name up to its first dot. An address stays whole. */
struct slice template_shorten(struct slice name);

/* The unescaped value of any other field, which is empty if it is absent. */
static inline struct slice template_text(const struct template_part *part,
                                         const struct record *record)
{
    struct slice value = property_text(&part->property, record);
    return part->is_short ? template_shorten(value) : value;
}

/* The same, with "-" for one that is absent. */
static inline struct slice template_value(const struct template_part *part,
                                          const struct record *record)
{
    struct slice value = template_text(part, record);
    return value.length ? value : SLICE("-");
}
