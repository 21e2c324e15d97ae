/* What the files that implement format.h share. */
#pragma once

#include "record/format/format.h"
#include "record/format/line_writer.h"

/* RFC 5424, section 6. */
enum { LONGEST_HOST = 255, LONGEST_APP = 48, LONGEST_PID = 128, LONGEST_MSGID = 32 };

typedef void format_writer(struct formatter *formatter, const struct record *record,
                           struct buffer *out);

struct formatter {
    const struct format *format;
    struct format_options options;
    struct time_text time; /* in the zone that the format calls for */
    struct time_text received;
};

format_writer format_write_text;
format_writer format_write_rfc3164;
format_writer format_write_rfc5424;
format_writer format_write_pretty;
format_writer format_write_csv;

/* Appends key=value, with the value in quotes if it needs them. */
void format_append_pair(const struct field *field, struct buffer *out);

/* Appends as pairs the fields that are neither in the message nor structured data. `start` is where
 * the message began in `out`. */
void format_append_pairs(const struct record *record, size_t start, struct buffer *out);

static inline void format_append_message(const struct formatter *formatter, struct slice message,
                                         struct buffer *out)
{
    if (formatter->options.multiline)
        escape_lines(out, message);
    else
        escape_text(out, message);
}

ALWAYS_INLINE void format_append_body(const struct formatter *formatter,
                                      const struct record *record, struct buffer *out)
{
    size_t start = out->length;
    format_append_message(formatter, record->message, out);
    if (record_fields_beside_text(record))
        format_append_pairs(record, start, out);
}

/* With room for the record's host and tag. */
ALWAYS_INLINE struct line_writer format_start_header(const struct record *record,
                                                     struct buffer *out)
{
    return line_start(out, record->host.length + record->app.length + record->pid.length,
                      record->raw);
}

ALWAYS_INLINE void format_put_host(struct line_writer *writer, const struct record *record)
{
    line_put_word(writer, record->host.length ? record->host : SLICE("-"));
}

/* app[pid], for a record that has an app. */
ALWAYS_INLINE void format_put_tag(struct line_writer *writer, const struct record *record)
{
    struct slice pid = record->pid;
    line_put_word(writer, record->app);
    line_put_if(writer, pid.length, SLICE("["));
    line_put_word(writer, pid);
    line_put_if(writer, pid.length, SLICE("]"));
}
