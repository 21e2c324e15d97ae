#include "record/format/format_json.h"

#include "base/escape_inline.h"
#include "record/priority.h"

/* Ends the string before it and starts the next, so that one copy parts two values. */
#define NEXT_STRING(key) SLICE("\",\"" key "\":\"")

ALWAYS_INLINE void append_if_present(struct buffer *out, struct slice opening, struct slice value)
{
    if (value.length) {
        buffer_append(out, opening);
        escape_short_json(out, value);
    }
}

static inline void append_name(struct buffer *out, struct slice name)
{
    memcpy(buffer_reserve(out, PRIORITY_NAME_SIZE), name.data, PRIORITY_NAME_SIZE);
    out->length += name.length;
}

void format_json_record(const struct record *record, struct time_text *time,
                        struct time_text *received, struct buffer *out)
{
    buffer_append(out, SLICE("{\"time\":\""));
    time_text_append(time, record->time, out);
    buffer_append(out, NEXT_STRING("received"));
    time_text_append(received, record->received, out);
    append_if_present(out, NEXT_STRING("peer"), record->peer);
    append_if_present(out, NEXT_STRING("input"), record->input);
    append_if_present(out, NEXT_STRING("host"), record->host);
    buffer_append(out, NEXT_STRING("facility"));
    append_name(out, priority_facility_name(record->facility));
    buffer_append(out, NEXT_STRING("severity"));
    append_name(out, priority_severity_name(record->severity));
    append_if_present(out, NEXT_STRING("app"), record->app);
    append_if_present(out, NEXT_STRING("pid"), record->pid);
    append_if_present(out, NEXT_STRING("msgid"), record->msgid);
    buffer_append(out, NEXT_STRING("message"));
    escape_json(out, record->message);
    if (record->field_count) {
        buffer_append(out, SLICE("\",\"fields\":"));
        format_json_fields(record, out);
        buffer_append_byte(out, '}');
    } else {
        buffer_append(out, SLICE("\"}"));
    }
}

static void append_string(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, '"');
    escape_json(out, text);
    buffer_append_byte(out, '"');
}

void format_json_fields(const struct record *record, struct buffer *out)
{
    buffer_append_byte(out, '{');
    for (size_t i = 0; i < record->field_count; i++) {
        const struct field *field = &record->fields[i];
        if (i)
            buffer_append_byte(out, ',');
        append_string(out, field->key);
        buffer_append_byte(out, ':');
        if (field->type == FIELD_JSON)
            buffer_append(out, field->value);
        else
            append_string(out, field->value);
    }
    buffer_append_byte(out, '}');
}
