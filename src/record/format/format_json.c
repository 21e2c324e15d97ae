#include "record/format/format_json.h"

#include "base/short_slice.h"
#include "record/format/line_writer.h"
#include "record/priority.h"

/* Ends the string before it and starts the next, so that one copy parts two values. */
#define NEXT_STRING(key) SLICE("\",\"" key "\":\"")

ALWAYS_INLINE void put_if_present(struct line_writer *writer, struct slice opening,
                                  struct slice value)
{
    if (value.length) {
        line_put(writer, opening);
        line_put_json(writer, value);
    }
}

ALWAYS_INLINE void put_name(struct line_writer *writer, struct slice opening, struct slice name)
{
    line_put(writer, opening);
    memcpy(writer->at, name.data, PRIORITY_NAME_SIZE);
    writer->at += name.length;
}

ALWAYS_INLINE void write_record(const struct record *record, struct time_text *time,
                                struct time_text *received, bool is_ecs, struct buffer *out)
{
    size_t length = record->peer.length + record->input.length + record->host.length +
                    record->app.length + record->pid.length + record->msgid.length;
    /* The peer and the input are not in the frame. */
    struct line_writer writer = line_start(out, length, (struct slice){0});
    line_put(&writer, is_ecs ? SLICE("{\"@timestamp\":\"") : SLICE("{\"time\":\""));
    line_put_time(&writer, time, record->time);
    line_put(&writer, NEXT_STRING("received"));
    line_put_time(&writer, received, record->received);
    put_if_present(&writer, NEXT_STRING("peer"), record->peer);
    put_if_present(&writer, NEXT_STRING("input"), record->input);
    writer.raw = record->raw;
    put_if_present(&writer, is_ecs ? NEXT_STRING("host.name") : NEXT_STRING("host"), record->host);
    put_name(&writer, NEXT_STRING("facility"), priority_facility_name(record->facility));
    put_name(&writer, is_ecs ? NEXT_STRING("log.level") : NEXT_STRING("severity"),
             priority_severity_name(record->severity));
    put_if_present(&writer, is_ecs ? NEXT_STRING("service.name") : NEXT_STRING("app"), record->app);
    line_put_if(&writer, record->pid.length, NEXT_STRING("pid"));
    line_put_json(&writer, record->pid);
    put_if_present(&writer, NEXT_STRING("msgid"), record->msgid);
    line_put(&writer, NEXT_STRING("message"));
    line_end(&writer);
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
ALWAYS_INLINE void append_field(const struct field *field, struct slice raw, struct buffer *out)
{
    struct line_writer writer = line_start(out, field->key.length + field->value.length, raw);
    line_put(&writer, SLICE("\""));
    line_put_json(&writer, field->key);
    if (field->type == FIELD_JSON) {
        line_put(&writer, SLICE("\":"));
        writer.at = short_slice_copy(field->value, writer.at);
        line_put(&writer, SLICE(","));
    } else {
        line_put(&writer, SLICE("\":\""));
        line_put_json(&writer, field->value);
        line_put(&writer, SLICE("\","));
    }
    line_end(&writer);
}

void format_json_fields(const struct record *record, struct buffer *out)
{
    size_t count = record->field_count;
    const struct field *fields = record->fields;
    struct slice raw = record->raw;
    buffer_append_byte(out, '{');
    for (size_t i = 0; i < count; i++)
        append_field(&fields[i], raw, out);
    out->length -= count > 0; /* the last comma */
    buffer_append_byte(out, '}');
}
