#include "record/parse/json/json_fields.h"

#include <json.h>
#include <limits.h>
#include <locale.h>

#include "base/memory.h"
#include "record/number.h"
#include "record/parse/field_writer.h"
#include "record/parse/json/json_screen.h"

/* Of anything but an array or an object. What json-c takes for a number though JSON does not, such
 * as NaN, is text. */
static enum field_type read_scalar(struct json_object *value, struct slice *text)
{
    switch (json_object_get_type(value)) {
    case json_type_null:
        *text = SLICE("null");
        return FIELD_JSON;
    case json_type_string:
        *text = (struct slice){json_object_get_string(value),
                               (size_t)json_object_get_string_len(value)};
        return FIELD_TEXT;
    case json_type_double:
        *text = json_screen_number(json_object_get_string(value));
        return number_is_json(*text) ? FIELD_JSON : FIELD_TEXT;
    default:
        *text = slice_from_text(json_object_get_string(value));
        return FIELD_JSON;
    }
}

static bool append_value(struct field_writer *writer, struct json_object *value);

static bool append_array(struct field_writer *writer, struct json_object *array)
{
    buffer_append_byte(&writer->json, '[');
    for (size_t i = 0; i < json_object_array_length(array); i++) {
        if (i)
            buffer_append_byte(&writer->json, ',');
        if (!append_value(writer, json_object_array_get_idx(array, i)))
            return false;
    }
    return field_writer_append(writer, SLICE("]"));
}

static bool append_object(struct field_writer *writer, struct json_object *object)
{
    buffer_append_byte(&writer->json, '{');
    struct lh_entry *member;
    lh_foreach (json_object_get_object(object), member) {
        if (!field_writer_append_string(writer, json_screen_key(lh_entry_k(member))) ||
            !field_writer_append(writer, SLICE(":")) || !append_value(writer, lh_entry_v(member)))
            return false;
        if (lh_entry_next(member))
            buffer_append_byte(&writer->json, ',');
    }
    return field_writer_append(writer, SLICE("}"));
}

/* Not json-c's writer, which passes on NaN and bytes that are not UTF-8. */
static bool append_value(struct field_writer *writer, struct json_object *value)
{
    if (json_object_is_type(value, json_type_array))
        return append_array(writer, value);
    if (json_object_is_type(value, json_type_object))
        return append_object(writer, value);
    struct slice text;
    if (read_scalar(value, &text) == FIELD_TEXT)
        return field_writer_append_string(writer, text);
    return field_writer_append(writer, text);
}

static bool add_members(struct field_writer *writer, struct json_object *object);

static bool add_value(struct field_writer *writer, struct json_object *value)
{
    bool is_object = json_object_is_type(value, json_type_object);
    if (is_object && json_object_object_length(value) && field_writer_may_flatten(writer)) {
        buffer_append_byte(&writer->key, '.');
        return add_members(writer, value);
    }
    if (is_object || json_object_is_type(value, json_type_array))
        return append_value(writer, value) && field_writer_add_json(writer);
    struct slice text;
    enum field_type type = read_scalar(value, &text);
    return field_writer_add(writer, text, type);
}

static bool add_members(struct field_writer *writer, struct json_object *object)
{
    size_t prefix = writer->key.length;
    struct lh_entry *member;
    lh_foreach (json_object_get_object(object), member) {
        field_writer_set_key(writer, prefix, json_screen_key(lh_entry_k(member)));
        if (!add_value(writer, lh_entry_v(member)))
            return false;
    }
    return true;
}

/* NULL unless all of the text is one value. A tokener serves once: even after a reset it keeps half
 * a surrogate pair from broken text, and would put it in the next record. */
static struct json_object *parse_screened(struct slice text, size_t containers)
{
    /* A shallow tokener is cheaper to allocate. json-c counts the innermost value as a level. */
    int depth = containers < JSON_MOST_DEPTH ? (int)containers : JSON_MOST_DEPTH;
    struct json_tokener *tokener = memory_checked(json_tokener_new_ex(depth + 1));
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
    /* json-c copies the thread's locale for each text, under a lock. This one needs no copy. */
    locale_t plain = memory_checked(newlocale(LC_ALL_MASK, "C", (locale_t)0));
    locale_t former = uselocale(plain);
    struct json_object *value = json_tokener_parse_ex(tokener, text.data, (int)text.length);
    uselocale(former);
    freelocale(plain);
    if (json_tokener_get_parse_end(tokener) != text.length) {
        json_object_put(value);
        value = NULL;
    }
    json_tokener_free(tokener);
    return value;
}

static struct json_object *parse(struct slice text)
{
    struct buffer screened = {0};
    struct json_object *value = NULL;
    size_t containers = json_screen(text, &screened);
    if (containers && screened.length <= INT_MAX)
        value = parse_screened(buffer_slice(&screened), containers);
    buffer_free(&screened);
    return value;
}

bool json_fields_parse(struct slice text, struct field_list *fields)
{
    /* Only an array full of bytes that need escaping can use all this. */
    size_t most_per_value = sizeof(struct field) + FIELD_WRITER_LONGEST_PREFIX + 1;
    struct field_writer writer = {.fields = fields,
                                  .room = text.length + JSON_MOST_VALUES * most_per_value};
    size_t first = fields->count;
    struct json_object *value = parse(text);
    bool added = json_object_is_type(value, json_type_object) && add_members(&writer, value);
    if (!added)
        fields->count = first;
    json_object_put(value);
    field_writer_free(&writer);
    return added;
}
