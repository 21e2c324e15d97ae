#include "record/packed.h"

#include "base/memory.h"
#include "base/short_slice.h"

enum { TEXT_COUNT = 8 };

/* A record is its count of fields, its texts, its fields, and this. */
struct packed_end {
    uint64_t position;
    int64_t time;
    int64_t received;
    uint32_t message_field_count;
    uint8_t facility;
    uint8_t severity;
    bool is_local;
    bool has_unread_fields;
};

_Static_assert(sizeof(struct packed_end) >= PACKED_PADDING, "it is the padding of the texts");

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

static void append_field(struct buffer *packed, const struct record *record,
                         const struct field *field)
{
    enum home home = slice_lies_within(field->value, record->message) ? HOME_MESSAGE
                     : slice_lies_within(field->value, record->structured_data)
                         ? HOME_STRUCTURED_DATA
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
    char *out =
        buffer_reserve(packed, (TEXT_COUNT + 1) * (size_t)MOST_COUNT_SIZE + record->peer.length +
                                   record->input.length + record->host.length + record->app.length +
                                   record->pid.length + record->msgid.length +
                                   record->message.length + record->structured_data.length);
    out = put_count(out, record->field_count);
    out = put_text(out, record->peer);
    out = put_text(out, record->input);
    out = put_text(out, record->host);
    out = put_text(out, record->app);
    out = put_text(out, record->pid);
    out = put_text(out, record->msgid);
    out = put_text(out, record->message);
    buffer_end_at(packed, put_text(out, record->structured_data));
    for (size_t i = 0; i < record->field_count; i++)
        append_field(packed, record, &record->fields[i]);
    struct packed_end end = {.position = record->position,
                             .time = record->time,
                             .received = record->received,
                             .message_field_count = (uint32_t)record->message_field_count,
                             .facility = record->facility,
                             .severity = record->severity,
                             .is_local = record->is_local,
                             .has_unread_fields = record->has_unread_fields};
    buffer_append_bytes(packed, &end, sizeof end);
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
    const char *at = packed->data;
    record->field_count = take_count(&at);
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
    for (size_t i = 0; i < record->field_count; i++)
        field_list_add(fields, take_field(&at, record));
    record->fields = fields->fields;

    struct packed_end end;
    memcpy(&end, at, sizeof end);
    record->position = end.position;
    record->time = end.time;
    record->received = end.received;
    record->message_field_count = end.message_field_count;
    record->facility = end.facility;
    record->severity = end.severity;
    record->is_local = end.is_local;
    record->extracted_field_count = record->carrier_size = 0;
    record->has_unread_fields = end.has_unread_fields;
    *packed = slice_after(*packed, (size_t)(at - packed->data) + sizeof end);
}

struct slice packed_sender(const struct record *record)
{
    size_t count_size = record->peer.length < LONG_COUNT ? 1 : MOST_COUNT_SIZE;
    return slice_between(record->peer.data - count_size, record->app.data + record->app.length);
}
