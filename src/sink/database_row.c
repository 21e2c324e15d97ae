#include "sink/database_row.h"

#include "base/escape.h"
#include "base/wire.h"
#include "record/filter/filter_tree.h"

/* Each part of `exact` starts with one of these. */
enum part {
    PART_TEXT = 0x00,       /* plus the text's number: its bytes */
    PART_STRUCTURED = 0x10, /* the structured data */
    PART_FIELD = 0x20,      /* plus the field's type: its key and value */
    PART_LENGTHS = 0x30, /* plus the field's type: their lengths, for bytes that are in the JSON */
    PART_MEMBERS = 0x40, /* the message_field_count */
    PART_UNREAD = 0x41,
    PART_KIND = 0xf0
};

const enum property_kind database_row_texts[DATABASE_ROW_TEXTS] = {
    PROPERTY_PEER, PROPERTY_INPUT, PROPERTY_HOST,    PROPERTY_APP,
    PROPERTY_PID,  PROPERTY_MSGID, PROPERTY_MESSAGE,
};

static const size_t text_offsets[] = {
    [PROPERTY_PEER] = offsetof(struct record, peer),
    [PROPERTY_INPUT] = offsetof(struct record, input),
    [PROPERTY_HOST] = offsetof(struct record, host),
    [PROPERTY_APP] = offsetof(struct record, app),
    [PROPERTY_PID] = offsetof(struct record, pid),
    [PROPERTY_MSGID] = offsetof(struct record, msgid),
    [PROPERTY_MESSAGE] = offsetof(struct record, message),
};

static void put_part(struct buffer *exact, unsigned part, struct slice bytes)
{
    buffer_append_byte(exact, (char)part);
    wire_put_string(exact, bytes);
}

bool database_row_put_text(const struct record *record, enum property_kind kind,
                           struct buffer *column, struct buffer *exact)
{
    struct slice bytes;
    memcpy(&bytes, (const char *)record + text_offsets[kind], sizeof bytes);
    size_t start = column->length;
    escape_binary(column, bytes);
    if (column->length - start == bytes.length)
        return true;
    unsigned number = 0;
    while (database_row_texts[number] != kind)
        number++;
    put_part(exact, PART_TEXT + number, bytes);
    return false;
}

void database_row_put_rest(const struct record *record, struct slice json, struct buffer *exact)
{
    if (record->has_unread_fields)
        buffer_append_byte(exact, PART_UNREAD);
    if (record->structured_data.length)
        put_part(exact, PART_STRUCTURED, record->structured_data);
    if (!record->field_count)
        return;
    buffer_append_byte(exact, PART_MEMBERS);
    wire_put_u32(exact, (uint32_t)record->message_field_count);
    bool is_verbatim = json.length && !memchr(json.data, '\\', json.length);
    for (size_t i = 0; i < record->field_count; i++) {
        const struct field *field = &record->fields[i];
        if (is_verbatim && field->key.length <= UINT8_MAX) {
            buffer_append_byte(exact, (char)(PART_LENGTHS + field->type));
            buffer_append_byte(exact, (char)field->key.length);
            wire_put_u32(exact, (uint32_t)field->value.length);
        } else {
            is_verbatim = false;
            put_part(exact, PART_FIELD + field->type, field->key);
            wire_put_string(exact, field->value);
        }
    }
}

void database_row_set_text(struct record *record, enum property_kind kind, struct slice text)
{
    memcpy((char *)record + text_offsets[kind], &text, sizeof text);
}

/* Takes `{"key":value` or `,"key":"value"` from the JSON. */
static struct field take_verbatim(struct wire_reader *exact, struct wire_reader *json,
                                  enum field_type type)
{
    struct field field = {.type = type};
    size_t quote = type != FIELD_JSON;
    wire_take(json, strlen(",\""));
    field.key = wire_take(json, wire_take_u8(exact));
    wire_take(json, strlen("\":") + quote);
    field.value = wire_take(json, wire_take_u32(exact));
    wire_take(json, quote);
    return field;
}

enum row_state database_row_restore(struct slice exact, struct slice json,
                                    struct field_list *fields, struct record *record)
{
    struct wire_reader parts = {.rest = exact};
    struct wire_reader object = {.rest = json};
    enum row_state state = json.length ? ROW_OLD : ROW_WHOLE;
    field_list_clear(fields);
    while (parts.rest.length) {
        unsigned part = wire_take_u8(&parts);
        unsigned kind = part & PART_KIND;
        unsigned index = part - kind;
        if (kind == PART_TEXT && index < DATABASE_ROW_TEXTS) {
            database_row_set_text(record, database_row_texts[index], wire_take_string(&parts));
        } else if (part == PART_STRUCTURED) {
            record->structured_data = wire_take_string(&parts);
        } else if (kind == PART_FIELD && index <= FIELD_STRUCTURED) {
            struct slice key = wire_take_string(&parts);
            field_list_add(fields, (struct field){key, wire_take_string(&parts), index});
        } else if (kind == PART_LENGTHS && index <= FIELD_STRUCTURED) {
            field_list_add(fields, take_verbatim(&parts, &object, index));
        } else if (part == PART_MEMBERS) {
            record->message_field_count = wire_take_u32(&parts);
            state = ROW_WHOLE;
        } else if (part == PART_UNREAD) {
            record->has_unread_fields = true;
        } else {
            return ROW_DAMAGED;
        }
    }
    record->fields = fields->fields;
    record->field_count = fields->count;
    bool is_sound = !parts.failed && !object.failed && record->message_field_count <= fields->count;
    return is_sound ? state : ROW_DAMAGED;
}

static unsigned tested_columns(const struct filter_node *node)
{
    unsigned columns = 0;
    for (; node; node = node->next)
        columns |= tested_columns(node->operands) | QUERY_FIELD(node->property.kind);
    return columns;
}

unsigned database_row_columns(const struct query *query)
{
    unsigned columns = query->fields | QUERY_FIELD(PROPERTY_TIME) | QUERY_FIELD(PROPERTY_RECEIVED);
    if (query->host.length)
        columns |= QUERY_FIELD(PROPERTY_HOST);
    if (query->filter)
        columns |= tested_columns(query->filter->root) | QUERY_FIELD(PROPERTY_FIELD);
    /* For a record with unread fields, the message and the peer also determine whether a test of
     * a field is undecided. */
    if (columns & QUERY_FIELD(PROPERTY_FIELD))
        columns |= QUERY_FIELD(PROPERTY_MESSAGE) | QUERY_FIELD(PROPERTY_PEER);
    return columns;
}
