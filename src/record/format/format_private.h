/* What the files that implement format.h share. */
#pragma once

#include "base/escape_inline.h"
#include "record/format/format.h"
#include "record/time/time_text.h"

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

/* Appends the message, then as pairs the fields that are neither in it nor structured data. */
void format_append_body(const struct formatter *formatter, const struct record *record,
                        struct buffer *out);

static inline void format_append_message(const struct formatter *formatter, struct slice message,
                                         struct buffer *out)
{
    if (formatter->options.multiline)
        escape_lines(out, message);
    else
        escape_text(out, message);
}

ALWAYS_INLINE void format_append_host(const struct record *record, struct buffer *out)
{
    escape_short_word(out, record->host.length ? record->host : SLICE("-"));
}

/* app[pid], for a record that has an app. */
ALWAYS_INLINE void format_append_tag(const struct record *record, struct buffer *out)
{
    escape_short_word(out, record->app);
    if (record->pid.length) {
        buffer_append_byte(out, '[');
        escape_short_word(out, record->pid);
        buffer_append_byte(out, ']');
    }
}
