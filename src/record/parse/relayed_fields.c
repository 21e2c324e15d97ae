#include "record/parse/relayed_fields.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "record/format/format_private.h"
#include "record/parse/json/json_record.h"
#include "record/parse/json/json_text.h"
#include "record/parse/plain_line.h"
#include "record/priority.h"
#include "record/reading.h"

#define ID "fields@32473"
#define MESSAGE_MEMBERS 'm'

static const struct header_name {
    const char *key;
    size_t offset; /* of its slice in a record */
    size_t longest;
} header_names[] = {
    {"host", offsetof(struct record, host), LONGEST_HOST},
    {"app", offsetof(struct record, app), LONGEST_APP},
    {"pid", offsetof(struct record, pid), LONGEST_PID},
    {"msgid", offsetof(struct record, msgid), LONGEST_MSGID},
};

static bool is_kept_by_header(struct slice value, size_t longest)
{
    return value.length <= longest && scan_for(SCAN_SPACE, value, false, NULL) == value.length &&
           !slice_equals(value, SLICE("-"));
}

static void append_altered_names(const struct record *record, struct buffer *out)
{
    for (size_t i = 0; i < COUNT_OF(header_names); i++) {
        struct slice value;
        memcpy(&value, (const char *)record + header_names[i].offset, sizeof value);
        if (is_kept_by_header(value, header_names[i].longest))
            continue;
        buffer_printf(out, " %s=\"", header_names[i].key);
        for (size_t at = 0; at < value.length; at++) {
            unsigned char byte = (unsigned char)value.data[at];
            bool is_plain = byte >= ' ' && byte <= '~' && !strchr("%\"\\[]=", byte);
            buffer_printf(out, is_plain ? "%c" : "%%%02X", byte);
        }
        buffer_append_byte(out, '"');
    }
}

static size_t length_of_pairs(const struct record *record, struct buffer *scratch)
{
    scratch->length = 0;
    for (size_t i = 0; i < record_fields_beside_message(record); i++) {
        if (record->fields[i].type == FIELD_STRUCTURED)
            continue;
        if (scratch->length)
            buffer_append_byte(scratch, ' ');
        format_append_pair(&record->fields[i], scratch);
    }
    return scratch->length;
}

/* Whether the next server would read the message afresh, and so undo what a rule has set. */
static bool could_overrule_header(const struct record *record)
{
    if (json_find_object(record->message).length)
        return true;
    if (!priority_is_blanket(record->facility, record->severity))
        return false;
    struct record again = *record;
    plain_line_read_wrapped(
        &(struct timestamp_reader){.zone = zone_local(), .received = record->received}, &again);
    return again.severity != record->severity || again.time != record->time;
}

struct slice relayed_fields_describe(const struct record *record, struct buffer *scratch)
{
    size_t length = length_of_pairs(record, scratch);
    scratch->length = 0;
    buffer_append(scratch, record->structured_data);
    buffer_append(scratch, SLICE("[" ID));
    size_t names_start = scratch->length;
    append_altered_names(record, scratch);
    if (length == 0 && scratch->length == names_start && !could_overrule_header(record))
        return record->structured_data;

    buffer_printf(scratch, " length=\"%zu\" types=\"", length);
    for (size_t i = 0; i < record_fields_beside_message(record); i++) {
        if (record->fields[i].type != FIELD_STRUCTURED)
            buffer_append_byte(scratch, record->fields[i].type == FIELD_JSON ? 'j' : 't');
    }
    if (record->message_field_count)
        buffer_append_byte(scratch, MESSAGE_MEMBERS);
    buffer_append(scratch, SLICE("\"]"));
    return buffer_slice(scratch);
}

/* Takes `mark` and two hexadecimal digits. */
static bool take_hex_byte(struct slice *text, char mark, char *byte)
{
    if (text->length < 3 || text->data[0] != mark || !isxdigit((unsigned char)text->data[1]) ||
        !isxdigit((unsigned char)text->data[2]))
        return false;
    char digits[] = {text->data[1], text->data[2], '\0'};
    *text = slice_after(*text, 3);
    *byte = (char)strtoul(digits, NULL, 16);
    return true;
}

/* Reads what follows a backslash. A key's own backslashes are not doubled, so there it takes only
 * the form least likely to be one of them. */
static char take_escape(struct slice *text, bool is_key)
{
    char byte = 0;
    if (take_hex_byte(text, 'x', &byte))
        return byte;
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
static bool is_json(struct slice text, struct field_list *fields)
{
    struct json_cursor cursor = json_cursor_of(text);
    struct json_value value;
    if (!json_take_value(&cursor, &value) || value.text.length != text.length ||
        value.kind == JSON_OTHER)
        return false;
    if (value.is_plain)
        return true;
    fields->draft.length = 0;
    json_append_compact(&fields->draft, text);
    return slice_equals(buffer_slice(&fields->draft), text);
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

/* Returns whether the parameter is one of the header's names. */
static bool restore_name(const struct field *parameter, struct field_list *fields,
                         struct record *record)
{
    struct slice key = parameter->key;
    if (!reading_take_text(&key, SLICE(ID ".")))
        return false;
    for (size_t i = 0; i < COUNT_OF(header_names); i++) {
        if (!slice_equals(key, slice_from_text(header_names[i].key)))
            continue;
        char *bytes = field_list_scratch(fields, parameter->value.length);
        struct slice value = {bytes, 0};
        for (struct slice rest = parameter->value; rest.length; value.length++) {
            if (!take_hex_byte(&rest, '%', &bytes[value.length])) {
                bytes[value.length] = rest.data[0];
                rest = slice_after(rest, 1);
            }
        }
        memcpy((char *)record + header_names[i].offset, &value, sizeof value);
        return true;
    }
    return false;
}

/* Takes the last element off, and restores the names in it. Gives how many parameters it had, or 0
 * if it is not as relayed_fields_describe writes it. */
static size_t take_element(struct field_list *fields, struct record *record)
{
    struct slice elements = record->structured_data;
    const char *start = memrchr(elements.data, '[', elements.length);
    struct slice element = slice_between(start, elements.data + elements.length);
    size_t parameters = 0;
    for (size_t i = 0; i < element.length; i++)
        parameters += element.data[i] == '=';
    if (!slice_starts_with(element, SLICE("[" ID " ")) || parameters < 2 ||
        parameters > fields->count)
        return 0;
    /* The size shows that the bracket starts an element, and is not within a value. */
    size_t size = SLICE("[" ID "]").length;
    for (size_t i = fields->count - parameters; i < fields->count; i++) {
        const struct field *parameter = &fields->fields[i];
        if (i < fields->count - 2 && !restore_name(parameter, fields, record))
            return 0;
        size += parameter->key.length - SLICE(ID ".").length + SLICE(" =\"\"").length +
                parameter->value.length;
    }
    if (size != element.length)
        return 0;
    record->structured_data.length -= element.length;
    return parameters;
}

static bool take_pairs(struct slice digits, struct slice types, struct field_list *fields,
                       struct slice *message)
{
    uint64_t length = 0;
    if (!decimal_parse(digits, message->length, &length))
        return false;
    if (types.length == 0)
        return length == 0;
    size_t start = message->length - (size_t)length;
    if ((start > 0 && message->data[start - 1] != ' ') ||
        !add_pairs(slice_after(*message, start), types, fields))
        return false;
    message->length = start > 0 ? start - 1 : 0;
    return true;
}

bool relayed_fields_restore(struct field_list *fields, bool is_cut, struct record *record)
{
    size_t count = fields->count;
    if (count < 2 || !slice_equals(fields->fields[count - 1].key, SLICE(ID ".types")) ||
        !slice_equals(fields->fields[count - 2].key, SLICE(ID ".length")))
        return false;
    struct record restored = *record;
    struct slice types = fields->fields[count - 1].value;
    bool has_members = types.length && types.data[types.length - 1] == MESSAGE_MEMBERS;
    types.length -= has_members;
    size_t parameters = take_element(fields, &restored);
    if (!parameters || (is_cut && types.length) ||
        !take_pairs(fields->fields[count - 2].value, types, fields, &restored.message)) {
        record->has_unread_fields |= is_cut;
        fields->count = count;
        return false;
    }
    memmove(&fields->fields[count - parameters], &fields->fields[count],
            (fields->count - count) * sizeof(struct field));
    fields->count -= parameters;
    *record = restored;
    if (has_members)
        json_record_add_fields(fields, record);
    return true;
}
