/* Syslog's lines: the two on the wire, and the one in files. */
#include "base/scan.h"
#include "base/utf8.h"
#include "record/format/format_private.h"
#include "record/parse/json/json_text.h"
#include "record/parse/syslog/structured_data.h"
#include "record/priority.h"

static void append_priority(const struct record *record, struct buffer *out)
{
    buffer_append_byte(out, '<');
    buffer_append_decimal(out, (uint64_t)record->facility * SEVERITY_COUNT + record->severity);
    buffer_append_byte(out, '>');
}

/* RFC 5424's own elements, which some senders add to every record. */
static bool is_routine(struct slice element)
{
    return slice_starts_with(element, SLICE("[timeQuality ")) ||
           slice_starts_with(element, SLICE("[origin ")) ||
           slice_starts_with(element, SLICE("[meta "));
}

/* Readers know a JSON message by its start, so nothing is put before one. */
static void append_elements_as_text(const struct record *record, struct buffer *out)
{
    if (json_find_object(record->message).length)
        return;
    size_t start = out->length;
    for (struct slice rest = record->structured_data; rest.length;) {
        struct slice element = structured_data_take_element(&rest);
        if (!is_routine(element))
            escape_text(out, element);
    }
    bool has_body = record->message.length;
    for (size_t i = 0; !has_body && i < record->field_count; i++)
        has_body = record->fields[i].type != FIELD_STRUCTURED;
    if (out->length > start && has_body)
        buffer_append_byte(out, ' ');
}

/* All that follows the time. */
ALWAYS_INLINE void finish_line(const struct formatter *formatter, const struct record *record,
                               bool has_host, struct line_writer *writer)
{
    line_put(writer, SLICE(" "));
    if (has_host) {
        format_put_host(writer, record);
        line_put(writer, SLICE(" "));
    }
    if (record->app.length) {
        format_put_tag(writer, record);
        line_put(writer, SLICE(": "));
    }
    line_end(writer);
    if (record->structured_data.length)
        append_elements_as_text(record, writer->out);
    format_append_body(formatter, record, writer->out);
}

void format_write_text(struct formatter *formatter, const struct record *record, struct buffer *out)
{
    struct line_writer writer = format_start_header(record, out);
    line_put_time(&writer, &formatter->time, record->time);
    finish_line(formatter, record, true, &writer);
}

void format_write_rfc3164(struct formatter *formatter, const struct record *record,
                          struct buffer *out)
{
    append_priority(record, out);
    time_text_append_bsd(&formatter->time, record->time, out);
    struct line_writer writer = format_start_header(record, out);
    finish_line(formatter, record, !formatter->options.omit_host, &writer);
}

static void append_header_field(struct slice value, size_t longest, struct buffer *out)
{
    buffer_append_byte(out, ' ');
    size_t end = out->length + longest;
    escape_ascii_word(out, value.length ? slice_head(value, longest) : SLICE("-"));
    if (out->length > end)
        out->length = end;
}

/* Escapes as in any text, but with the backslash doubled, which a parameter's value requires. */
static void append_structured_data(struct slice data, struct buffer *out)
{
    for (;;) {
        size_t plain = scan_unprintable(data);
        buffer_append(out, slice_head(data, plain));
        if (plain == data.length)
            return;
        data = slice_after(data, plain);

        uint32_t character = 0;
        size_t length = utf8_decode(data, &character);
        if (length && (character == '\t' || !utf8_is_control(character))) {
            buffer_append(out, slice_head(data, length));
        } else {
            /* Taken alone, each byte of a C1 control is a stray one, and is escaped as such. */
            length = 1;
            buffer_append_byte(out, '\\');
            escape_text(out, slice_head(data, length));
        }
        data = slice_after(data, length);
    }
}

void format_write_rfc5424(struct formatter *formatter, const struct record *record,
                          struct buffer *out)
{
    append_priority(record, out);
    buffer_append(out, SLICE("1 "));
    time_text_append(&formatter->time, record->time, out);
    append_header_field(record->host, LONGEST_HOST, out);
    append_header_field(record->app, LONGEST_APP, out);
    append_header_field(record->pid, LONGEST_PID, out);
    append_header_field(record->msgid, LONGEST_MSGID, out);
    buffer_append_byte(out, ' ');
    append_structured_data(record->structured_data.length ? record->structured_data : SLICE("-"),
                           out);

    buffer_append_byte(out, ' ');
    size_t body = out->length;
    format_append_body(formatter, record, out);
    if (out->length == body)
        out->length--; /* the space belongs to the message */
}
