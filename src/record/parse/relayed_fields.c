#include "record/parse/relayed_fields.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "record/format/format_private.h"
#include "record/number.h"
#include "record/parse/json/json_screen.h"
#include "record/reading.h"

#define ID "fields@32473"

struct slice relayed_fields_describe(const struct record *record, struct buffer *scratch)
{
    scratch->length = 0;
    for (size_t i = 0; i < record->field_count; i++) {
        if (record->fields[i].type != FIELD_STRUCTURED) {
            buffer_append_byte(scratch, ' ');
            format_append_pair(&record->fields[i], scratch);
        }
    }
    if (scratch->length == 0)
        return record->structured_data;

    size_t length = scratch->length - 1;
    scratch->length = 0;
    buffer_append(scratch, record->structured_data);
    buffer_printf(scratch, "[" ID " length=\"%zu\" types=\"", length);
    for (size_t i = 0; i < record->field_count; i++) {
        if (record->fields[i].type != FIELD_STRUCTURED)
            buffer_append_byte(scratch, record->fields[i].type == FIELD_JSON ? 'j' : 't');
    }
    buffer_append(scratch, SLICE("\"]"));
    return buffer_slice(scratch);
}

/* Reads what follows a backslash. A key's own backslashes are not doubled, so there it takes only
 * the form least likely to be one of them. */
static char take_escape(struct slice *text, bool is_key)
{
    if (text->length >= 3 && text->data[0] == 'x' && isxdigit((unsigned char)text->data[1]) &&
        isxdigit((unsigned char)text->data[2])) {
        char digits[] = {text->data[1], text->data[2], '\0'};
        *text = slice_after(*text, 3);
        return (char)strtoul(digits, NULL, 16);
    }
    if (is_key)
        return '\\';
    if (reading_take(text, 'n'))
        return '\n';
    if (reading_take(text, '"'))
        return '"';
    reading_take(text, '\\');
    return '\\';
}

/* Takes the text before `end`, and writes it unescaped at `*room`, which it moves on. */
static struct slice take_until(struct slice *text, char end, char **room)
{
    const char *start = *room;
    while (text->length && text->data[0] != end) {
        char byte = text->data[0];
        *text = slice_after(*text, 1);
        if (byte == '\\')
            byte = take_escape(text, end == '=');
        *(*room)++ = byte;
    }
    return slice_between(start, *room);
}

static bool take_pair(struct slice *text, char **room, struct field *field)
{
    field->key = take_until(text, '=', room);
    if (!reading_take(text, '='))
        return false;
    bool quoted = reading_take(text, '"');
    field->value = take_until(text, quoted ? '"' : ' ', room);
    return (!quoted || reading_take(text, '"')) && (text->length == 0 || reading_take(text, ' '));
}

/* Formats write such a value as it is, so a sender's word for it is not enough. */
static bool is_json(struct slice value, struct field_list *fields)
{
    if (number_is_json(value))
        return true;
    struct buffer object = {0};
    buffer_append(&object, SLICE("{\"v\":"));
    buffer_append(&object, value);
    buffer_append_byte(&object, '}');
    size_t first = fields->count;
    bool valid = json_fields_parse(buffer_slice(&object), fields) &&
                 fields->fields[first].type == FIELD_JSON &&
                 slice_equals(fields->fields[first].value, value);
    fields->count = first;
    buffer_free(&object);
    return valid;
}

static bool add_pairs(struct slice pairs, struct slice types, struct field_list *fields)
{
    char *room = field_list_scratch(fields, pairs.length);
    for (size_t i = 0; i < types.length; i++) {
        struct field field = {.type = FIELD_TEXT};
        if (!take_pair(&pairs, &room, &field))
            return false;
        if (types.data[i] == 'j' && is_json(field.value, fields))
            field.type = FIELD_JSON;
        field_list_add(fields, field);
    }
    return pairs.length == 0;
}

bool relayed_fields_restore(struct field_list *fields, struct record *record)
{
    size_t count = fields->count;
    if (count < 2 || !slice_equals(fields->fields[count - 1].key, SLICE(ID ".types")) ||
        !slice_equals(fields->fields[count - 2].key, SLICE(ID ".length")))
        return false;
    struct slice digits = fields->fields[count - 2].value;
    struct slice types = fields->fields[count - 1].value;
    struct slice elements = record->structured_data;
    size_t size = SLICE("[" ID " length=\"\" types=\"\"]").length + digits.length + types.length;
    uint64_t length = 0;
    if (size > elements.length || types.length == 0 || types.length > JSON_MOST_VALUES ||
        !slice_starts_with(slice_after(elements, elements.length - size), SLICE("[" ID " ")) ||
        !decimal_parse(digits, record->message.length, &length))
        return false;

    size_t start = record->message.length - (size_t)length;
    if ((start > 0 && record->message.data[start - 1] != ' ') ||
        !add_pairs(slice_after(record->message, start), types, fields)) {
        fields->count = count;
        return false;
    }
    memmove(&fields->fields[count - 2], &fields->fields[count],
            types.length * sizeof(struct field));
    fields->count -= 2;
    record->message.length = start > 0 ? start - 1 : 0;
    record->structured_data.length -= size;
    return true;
}
