#include "record/format/format_json.h"

#include "base/escape.h"
#include "base/scan_inline.h"
#include "base/short_slice.h"
#include "record/priority.h"

/* Ends the string before it and starts the next, so that one copy parts two values. */
#define NEXT_STRING(key) SLICE("\",\"" key "\":\"")

/* More than the keys, the marks, the times and the names of a record or of a field take. */
enum { FIXED_ROOM = 320 };

/* Room is reserved once for many short pieces. A buffer's own length would have to be stored and
 * loaded again around each. */
struct writer {
    struct buffer *out;
    char *at;
    size_t room; /* enough for all the pieces, if none needs escaping */
};

ALWAYS_INLINE struct writer start_writing(struct buffer *out, size_t text_length)
{
    size_t room = FIXED_ROOM + text_length;
    return (struct writer){out, buffer_reserve(out, room), room};
}

ALWAYS_INLINE void put(struct writer *writer, struct slice literal)
{
    memcpy(writer->at, literal.data, literal.length);
    writer->at += literal.length;
}

static __attribute__((noinline)) char *escape_at(struct buffer *out, char *at, struct slice text,
                                                 size_t room)
{
    buffer_end_at(out, at);
    escape_json(out, text);
    return buffer_reserve(out, room);
}

ALWAYS_INLINE void put_escaped(struct writer *writer, struct slice text)
{
    if (__builtin_expect(scan_copy_if_plain(SCAN_QUOTING, text, writer->at), 1))
        writer->at += text.length;
    else
        writer->at = escape_at(writer->out, writer->at, text, writer->room);
}

ALWAYS_INLINE void put_if_present(struct writer *writer, struct slice opening, struct slice value)
{
    if (value.length) {
        put(writer, opening);
        put_escaped(writer, value);
    }
}

ALWAYS_INLINE void put_name(struct writer *writer, struct slice opening, struct slice name)
{
    put(writer, opening);
    memcpy(writer->at, name.data, PRIORITY_NAME_SIZE);
    writer->at += name.length;
}

ALWAYS_INLINE void put_time(struct writer *writer, struct slice opening, struct time_text *cache,
                            int64_t time)
{
    put(writer, opening);
    writer->at += time_text_format(cache, time, writer->at).length;
}

ALWAYS_INLINE void write_record(const struct record *record, struct time_text *time,
                                struct time_text *received, bool is_ecs, struct buffer *out)
{
    struct writer writer =
        start_writing(out, record->peer.length + record->input.length + record->host.length +
                               record->app.length + record->pid.length + record->msgid.length);
    put_time(&writer, is_ecs ? SLICE("{\"@timestamp\":\"") : SLICE("{\"time\":\""), time,
             record->time);
    put_time(&writer, NEXT_STRING("received"), received, record->received);
    put_if_present(&writer, NEXT_STRING("peer"), record->peer);
    put_if_present(&writer, NEXT_STRING("input"), record->input);
    put_if_present(&writer, is_ecs ? NEXT_STRING("host.name") : NEXT_STRING("host"), record->host);
    put_name(&writer, NEXT_STRING("facility"), priority_facility_name(record->facility));
    put_name(&writer, is_ecs ? NEXT_STRING("log.level") : NEXT_STRING("severity"),
             priority_severity_name(record->severity));
    put_if_present(&writer, is_ecs ? NEXT_STRING("service.name") : NEXT_STRING("app"), record->app);
    put_if_present(&writer, NEXT_STRING("pid"), record->pid);
    put_if_present(&writer, NEXT_STRING("msgid"), record->msgid);
    put(&writer, NEXT_STRING("message"));
    buffer_end_at(out, writer.at);
    escape_json(out, record->message);
    if (record->field_count) {
        buffer_append(out, SLICE("\",\"fields\":"));
        format_json_fields(record, out);
        buffer_append_byte(out, '}');
    } else {
        buffer_append(out, SLICE("\"}"));
    }
}

void format_json_record(const struct record *record, struct time_text *time,
                        struct time_text *received, struct buffer *out)
{
    write_record(record, time, received, false, out);
}

void format_json_ecs(const struct record *record, struct time_text *time,
                     struct time_text *received, struct buffer *out)
{
    write_record(record, time, received, true, out);
}

/* With a comma after it. */
ALWAYS_INLINE void append_field(struct field field, struct buffer *out)
{
    struct writer writer = start_writing(out, field.key.length + field.value.length);
    put(&writer, SLICE("\""));
    put_escaped(&writer, field.key);
    if (field.type == FIELD_JSON) {
        put(&writer, SLICE("\":"));
        writer.at = short_slice_copy(field.value, writer.at);
        put(&writer, SLICE(","));
    } else {
        put(&writer, SLICE("\":\""));
        put_escaped(&writer, field.value);
        put(&writer, SLICE("\","));
    }
    buffer_end_at(out, writer.at);
}

void format_json_fields(const struct record *record, struct buffer *out)
{
    size_t count = record->field_count;
    const struct field *fields = record->fields;
    buffer_append_byte(out, '{');
    for (size_t i = 0; i < count; i++)
        append_field(fields[i], out);
    out->length -= count > 0; /* the last comma */
    buffer_append_byte(out, '}');
}
