#include "record/format/format.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/spelling.h"
#include "record/format/format_json.h"
#include "record/format/format_private.h"
#include "record/format/template.h"

struct format {
    format_writer *write;
    bool utc;
    struct template_parts pattern;
};

static void write_json(struct formatter *formatter, const struct record *record, struct buffer *out)
{
    format_json_record(record, &formatter->time, &formatter->received, out);
}

static void write_ecs(struct formatter *formatter, const struct record *record, struct buffer *out)
{
    format_json_ecs(record, &formatter->time, &formatter->received, out);
}

static void write_raw(struct formatter *formatter, const struct record *record, struct buffer *out)
{
    struct slice raw = record->raw;
    if (raw.length && (raw.data[raw.length - 1] == '\n' || raw.data[raw.length - 1] == '\0'))
        raw.length--;
    if (raw.length && raw.data[raw.length - 1] == '\r')
        raw.length--;
    format_append_message(formatter, raw, out);
}

static void write_value(const struct formatter *formatter, const struct template_part *part,
                        const struct record *record, struct buffer *out)
{
    struct slice value = template_value(part, record);
    if (part->json || formatter->options.escapes_json)
        escape_json(out, value);
    else if (part->property.kind == PROPERTY_MESSAGE)
        format_append_message(formatter, value, out);
    else
        escape_text(out, value);
}

static void write_fields(const struct record *record, bool as_string, struct buffer *out)
{
    struct buffer object = {0};
    format_json_fields(record, as_string ? &object : out);
    escape_json(out, buffer_slice(&object));
    buffer_free(&object);
}

static void write_template(struct formatter *formatter, const struct record *record,
                           struct buffer *out)
{
    const struct template_parts *pattern = &formatter->format->pattern;
    for (size_t i = 0; i < pattern->count; i++) {
        const struct template_part *part = &pattern->parts[i];
        if (part->kind == TEMPLATE_LITERAL)
            buffer_append(out, part->literal);
        else if (part->kind == TEMPLATE_ALL_FIELDS)
            write_fields(record, part->json, out);
        else if (!template_append_time(part, record, &formatter->time, &formatter->received, out))
            write_value(formatter, part, record, out);
    }
}

static const struct {
    const char *name;
    struct format format;
} named_formats[] = {
    {"text", {.write = format_write_text}},
    {"json", {.write = write_json, .utc = true}},
    {"ecs", {.write = write_ecs, .utc = true}},
    {"csv", {.write = format_write_csv, .utc = true}},
    {"pretty", {.write = format_write_pretty}},
    {"rfc5424", {.write = format_write_rfc5424, .utc = true}},
    {"rfc3164", {.write = format_write_rfc3164}},
    {"raw", {.write = write_raw}},
};

static bool parse_name(struct slice name, struct format *format, struct error *error)
{
    struct spelling spelling = spelling_of(name);
    for (size_t i = 0; i < COUNT_OF(named_formats); i++) {
        if (slice_is_keyword(name, named_formats[i].name)) {
            *format = named_formats[i].format;
            return true;
        }
        spelling_offer(&spelling, named_formats[i].name);
    }
    spelling_offer(&spelling, "a template such as \"{time} {message}\"");
    error_set(error, "unknown format \"%.*s\"", SLICE_PRINTF(name));
    return spelling_advise(&spelling, error);
}

static bool parse_template(const char *text, struct format *format, struct error *error)
{
    if (strpbrk(text, "\r\n"))
        return error_set(error, "the template has a line end in it; remove it, since a record is "
                                "always one line");
    if (!template_parse_format(slice_from_text(text), &format->pattern, error))
        return false;
    if (format->pattern.count == 1 && format->pattern.parts[0].kind == TEMPLATE_LITERAL)
        return error_set(error, "the template has no field; write one in single braces, like "
                                "{message}");
    format->write = write_template;
    return true;
}

struct format *format_parse(const char *text, struct error *error)
{
    struct format *format = memory_zeroed(sizeof *format);
    if (strpbrk(text, "{}") ? parse_template(text, format, error)
                            : parse_name(slice_trim(slice_from_text(text)), format, error))
        return format;
    format_free(format);
    return NULL;
}

void format_free(struct format *format)
{
    if (format)
        template_free(&format->pattern);
    free(format);
}

bool format_is_syslog(const struct format *format)
{
    return format->write == format_write_rfc5424 || format->write == format_write_rfc3164;
}

bool format_is_json(const struct format *format)
{
    if (format->write != write_template)
        return format->write == write_json || format->write == write_ecs;
    struct slice start = format->pattern.parts[0].literal;
    size_t brackets = 0;
    for (; start.length && strchr("{[ ", start.data[0]); start = slice_after(start, 1))
        brackets += start.data[0] != ' ';
    return brackets && slice_starts_with(start, SLICE("\""));
}

struct formatter *formatter_new(const struct format *format, struct format_options options)
{
    const struct zone *zone = format->utc ? NULL : options.zone;
    struct formatter *formatter = memory_zeroed(sizeof *formatter);
    *formatter = (struct formatter){format, options, {.zone = zone}, {.zone = zone}};
    return formatter;
}

struct formatter *formatter_new_like(const struct formatter *model)
{
    return formatter_new(model->format, model->options);
}

void formatter_free(struct formatter *formatter)
{
    free(formatter);
}

void formatter_append(struct formatter *formatter, const struct record *record, struct buffer *out)
{
    formatter->format->write(formatter, record, out);
}
