#include "record/parse/syslog/structured_data.h"

#include "base/scan_inline.h"
#include "record/reading.h"

/* Twice what the RFC allows. Each key holds a copy of its id, so a longer one would let a small
 * frame take a great deal of memory. */
enum { MOST_ID_LENGTH = 64 };

ALWAYS_INLINE bool take_name(struct slice *text, struct slice *name)
{
    size_t length = scan_for_marks(*text, "=]\"", true);
    *name = slice_head(*text, length);
    *text = slice_after(*text, length);
    return length > 0;
}

/* Before any other byte, a backslash stands for itself. */
static bool is_escape(struct slice text, size_t at)
{
    if (text.data[at] != '\\' || at + 1 == text.length)
        return false;
    char next = text.data[at + 1];
    return next == '"' || next == '\\' || next == ']';
}

static struct slice unescaped(struct slice value, struct field_list *fields)
{
    char *bytes = field_list_scratch(fields, value.length);
    size_t length = 0;
    for (size_t at = 0; at < value.length; at++) {
        if (is_escape(value, at))
            at++;
        bytes[length++] = value.data[at];
    }
    return (struct slice){bytes, length};
}

/* The offset of the quote that ends a value, or the length. */
ALWAYS_INLINE size_t find_end_of_value(struct slice text, bool *has_escapes)
{
    size_t at = 0;
    while ((at += scan_for_marks(slice_after(text, at), "\"\\", false)) < text.length &&
           text.data[at] == '\\') {
        bool is_escaped = is_escape(text, at);
        *has_escapes |= is_escaped;
        at += 1 + (size_t)is_escaped;
    }
    return at;
}

static bool take_value(struct slice *text, struct field_list *fields, struct slice *value)
{
    if (!reading_take(text, '"'))
        return false;
    bool has_escapes = false;
    *value = slice_head(*text, find_end_of_value(*text, &has_escapes));
    *text = slice_after(*text, value->length);
    if (has_escapes)
        *value = unescaped(*value, fields);
    return reading_take(text, '"');
}

/* What follows an element's "[". */
static bool take_element(struct slice *text, struct field_list *fields)
{
    struct slice id;
    if (!take_name(text, &id) || id.length > MOST_ID_LENGTH)
        return false;
    if (reading_take(text, ']')) {
        field_list_add(fields, (struct field){.key = id, .type = FIELD_STRUCTURED});
        return true;
    }
    while (reading_take(text, ' ')) {
        struct slice name;
        struct slice value;
        if (!take_name(text, &name) || !reading_take(text, '=') ||
            !take_value(text, fields, &value))
            return false;
        field_list_add(fields,
                       (struct field){field_list_join(fields, id, name), value, FIELD_STRUCTURED});
    }
    return reading_take(text, ']');
}

size_t structured_data_parse(struct slice text, struct field_list *fields)
{
    size_t count_before = fields->count;
    struct slice rest = text;
    bool sound = true;
    while (sound && reading_take(&rest, '['))
        sound = take_element(&rest, fields);
    size_t length = text.length - rest.length;
    if (sound && reading_take_gap(&rest))
        return length;
    fields->count = count_before;
    return 0;
}

bool structured_data_is_unread(struct slice message, bool is_cut)
{
    bool has_long_id = false;
    bool has_parameter = false;
    while (slice_starts_with(message, SLICE("["))) {
        struct slice element = slice_after(structured_data_take_element(&message), 1);
        struct slice name;
        if (!take_name(&element, &name))
            break;
        has_long_id |= name.length > MOST_ID_LENGTH;
        has_parameter |= reading_take(&element, ' ') && take_name(&element, &name) &&
                         reading_take_text(&element, SLICE("=\""));
    }
    return has_parameter && (is_cut || has_long_id);
}

struct slice structured_data_take_element(struct slice *elements)
{
    struct slice rest = *elements;
    for (;;) {
        rest = slice_after(rest, scan_for_marks(rest, "\"]", false));
        if (!reading_take(&rest, '"'))
            break;
        rest = slice_after(rest, find_end_of_value(rest, &(bool){false}));
        reading_take(&rest, '"');
    }
    struct slice element = slice_head(*elements, elements->length - rest.length + 1);
    *elements = slice_after(*elements, element.length);
    return element;
}
