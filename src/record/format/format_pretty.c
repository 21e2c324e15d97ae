/* For people to watch. The columns have fixed widths, so that a line depends on no other; a value
 * that is too wide pushes the rest along, and is never cut. */
#include "record/format/format_private.h"
#include "record/priority.h"

enum { SEVERITY_WIDTH = 7, HOST_WIDTH = 15, TAG_WIDTH = 18 };

/* Only the terminal's own palette, which suits its background. */
#define DIM "\033[2m"
#define BLUE "\033[34m"
#define MAGENTA "\033[35m"
#define RESET "\033[0m"

static const char *const severity_colours[SEVERITY_COUNT] = {
    [SEVERITY_EMERG] = "\033[1;7;31m", [SEVERITY_ALERT] = "\033[1;7;31m",
    [SEVERITY_CRIT] = "\033[1;31m",    [SEVERITY_ERR] = "\033[31m",
    [SEVERITY_WARNING] = "\033[33m",   [SEVERITY_NOTICE] = "\033[36m",
    [SEVERITY_INFO] = "\033[32m",      [SEVERITY_DEBUG] = DIM,
};

/* Gives the offset at which the text in that colour starts. */
static size_t paint(const struct formatter *formatter, const char *colour, struct buffer *out)
{
    if (formatter->options.colour)
        buffer_append(out, slice_from_text(colour));
    return out->length;
}

static void end_column(const struct formatter *formatter, size_t start, size_t width,
                       struct buffer *out)
{
    size_t characters = 0;
    for (size_t i = start; i < out->length; i++)
        characters += ((unsigned char)out->data[i] & 0xc0) != 0x80;
    paint(formatter, RESET, out);
    do
        buffer_append_byte(out, ' ');
    while (characters++ < width);
}

void format_write_pretty(struct formatter *formatter, const struct record *record,
                         struct buffer *out)
{
    size_t start = paint(formatter, DIM, out);
    time_text_append_brief(&formatter->time, record->time, out);
    end_column(formatter, start, 0, out);

    start = paint(formatter, severity_colours[record->severity], out);
    buffer_append(out, priority_severity_name(record->severity));
    end_column(formatter, start, SEVERITY_WIDTH, out);

    start = paint(formatter, BLUE, out);
    struct line_writer writer = format_start_header(record, out);
    format_put_host(&writer, record);
    line_end(&writer);
    end_column(formatter, start, HOST_WIDTH, out);

    start = paint(formatter, MAGENTA, out);
    writer = format_start_header(record, out);
    if (record->app.length)
        format_put_tag(&writer, record);
    else
        line_put(&writer, SLICE("-"));
    line_end(&writer);
    end_column(formatter, start, TAG_WIDTH, out);

    start = out->length;
    escape_text(out, record->message);
    for (size_t i = 0; i < record_fields_beside_message(record); i++) {
        /* `logger` adds these to every record. */
        if (slice_starts_with(record->fields[i].key, SLICE("timeQuality.")))
            continue;
        if (out->length > start)
            buffer_append_byte(out, ' ');
        paint(formatter, DIM, out);
        format_append_pair(&record->fields[i], out);
        paint(formatter, RESET, out);
    }
}
