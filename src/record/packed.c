#include "record/packed.h"

#include "base/memory.h"
#include "base/short_slice.h"

enum { TEXT_COUNT = 8 };

/* The texts follow it, and then the fields. */
struct packed_record {
    uint64_t position;
    int64_t time;
    int64_t received;
    uint32_t field_count;
    uint8_t facility;
    uint8_t severity;
    bool is_local;
    bool has_unread_fields;
};

/* Counts take one byte, or else this one and four more. */
enum { LONG_COUNT = 0xff, MOST_COUNT_SIZE = 5 };

/* Where a field's value is. */
enum home { HOME_OWN, HOME_MESSAGE, HOME_STRUCTURED_DATA, HOME_COUNT };

ALWAYS_INLINE char *put_count(char *out, size_t count)
{
    if (count < LONG_COUNT) {
        *out = (char)count;
        return out + 1;
    }
    uint32_t wide = (uint32_t)count;
    *out = (char)LONG_COUNT;
    memcpy(out + 1, &wide, sizeof wide);
    return out + MOST_COUNT_SIZE;
}

ALWAYS_INLINE size_t take_count(const char **at)
{
    uint32_t count = (uint8_t) * (*at)++;
    if (count == LONG_COUNT) {
        memcpy(&count, *at, sizeof count);
        *at += sizeof count;
    }
    return count;
}

ALWAYS_INLINE char *put_text(char *out, struct slice text)
{
    return short_slice_copy(text, put_count(out, text.length));
}

ALWAYS_INLINE struct slice take_text(const char **at)
{
    size_t length = take_count(at);
    *at += length;
    return (struct slice){*at - length, length};
}

static bool lies_within(struct slice part, struct slice whole)
{
    uintptr_t offset = (uintptr_t)part.data - (uintptr_t)whole.data;
    return part.length && offset < whole.length && part.length <= whole.length - offset;
}

static void append_field(struct buffer *packed, const struct record *record,
                         const struct field *field)
{
    enum home home = lies_within(field->value, record->message)           ? HOME_MESSAGE
                     : lies_within(field->value, record->structured_data) ? HOME_STRUCTURED_DATA
                                                                          : HOME_OWN;
    char *out = buffer_reserve(packed, 1 + 3 * (size_t)MOST_COUNT_SIZE + field->key.length +
                                           (home == HOME_OWN ? field->value.length : 0));
    *out++ = (char)(field->type * HOME_COUNT + home);
    out = put_text(out, field->key);
    if (home == HOME_OWN) {
        out = put_text(out, field->value);
    } else {
        struct slice whole = home == HOME_MESSAGE ? record->message : record->structured_data;
        out = put_count(put_count(out, (size_t)(field->value.data - whole.data)),
                        field->value.length);
    }
    buffer_end_at(packed, out);
}

void packed_append(struct buffer *packed, const struct record *record)
{
    struct packed_record head = {
        record->position, record->time,     record->received, (uint32_t)record->field_count,
        record->facility, record->severity, record->is_local, record->has_unread_fields};
    const struct slice texts[TEXT_COUNT] = {
        record->peer, record->input, record->host,    record->app,
        record->pid,  record->msgid, record->message, record->structured_data};
    size_t size = sizeof head + (TEXT_COUNT + 1) * (size_t)MOST_COUNT_SIZE;
    for (size_t i = 0; i < TEXT_COUNT; i++)
        size += texts[i].length;
    char *out = buffer_reserve(packed, size);
    memcpy(out, &head, sizeof head);
    out = put_count(out + sizeof head, record->message_field_count);
    for (size_t i = 0; i < TEXT_COUNT; i++)
        out = put_text(out, texts[i]);
    buffer_end_at(packed, out);
    for (size_t i = 0; i < record->field_count; i++)
        append_field(packed, record, &record->fields[i]);
}

static struct field take_field(const char **at, const struct record *record)
{
    unsigned kind = (uint8_t) * (*at)++;
    struct field field = {.key = take_text(at), .type = (enum field_type)(kind / HOME_COUNT)};
    if (kind % HOME_COUNT == HOME_OWN) {
        field.value = take_text(at);
    } else {
        struct slice whole =
            kind % HOME_COUNT == HOME_MESSAGE ? record->message : record->structured_data;
        field.value.data = whole.data + take_count(at);
        field.value.length = take_count(at);
    }
    return field;
}

void packed_take(struct slice *packed, struct field_list *fields, struct record *record)
{
    struct packed_record head;
    memcpy(&head, packed->data, sizeof head);
    const char *at = packed->data + sizeof head;
    record->position = head.position;
    record->time = head.time;
    record->received = head.received;
    record->facility = head.facility;
    record->severity = head.severity;
    record->is_local = head.is_local;
    record->has_unread_fields = head.has_unread_fields;
    record->message_field_count = take_count(&at);
    record->peer = take_text(&at);
    record->input = take_text(&at);
    record->host = take_text(&at);
    record->app = take_text(&at);
    record->pid = take_text(&at);
    record->msgid = take_text(&at);
    record->message = take_text(&at);
    record->structured_data = take_text(&at);
    record->raw = (struct slice){0};
    field_list_clear(fields);
    for (size_t i = 0; i < head.field_count; i++)
        field_list_add(fields, take_field(&at, record));
    record->fields = fields->fields;
    record->field_count = head.field_count;
    *packed = slice_after(*packed, (size_t)(at - packed->data));
}
