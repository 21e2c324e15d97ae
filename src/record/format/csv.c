#include "record/format/csv.h"

#include "base/memory.h"
#include "record/format/format_json.h"
#include "record/format/format_private.h"
#include "record/number.h"
#include "record/property.h"

static bool may_be_formula(struct slice text)
{
    /* Some spreadsheets drop leading spaces, and some take the full-width signs too. */
    static const char *const signs[] = {"=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20"};
    if (number_is_json(text))
        return false;
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        if (slice_starts_with(slice_trim(text), slice_from_text(signs[i])))
            return true;
    }
    return slice_starts_with(text, SLICE("\t"));
}

/* Puts quotes round what `out` has from `start` on, if it needs them. Semicolons and tabs part
 * cells in some spreadsheets. */
static void quote_from(size_t start, struct buffer *out)
{
    size_t quotes = 0;
    bool has_separator = false;
    for (size_t i = start; i < out->length; i++) {
        char byte = out->data[i];
        quotes += byte == '"';
        has_separator |= byte == ',' || byte == ';' || byte == '\t' || byte == '\n';
    }
    if (!quotes && !has_separator)
        return;
    const char *from = buffer_reserve(out, quotes + 2);
    out->length += quotes + 2;
    char *to = out->data + out->length;
    *--to = '"';
    while (from > out->data + start) {
        *--to = *--from;
        if (*to == '"')
            *--to = '"';
    }
    *--to = '"';
}

void csv_append_cell(struct slice text, bool keeps_newlines, struct buffer *out)
{
    size_t start = out->length;
    if (may_be_formula(text))
        buffer_append_byte(out, '\'');
    (keeps_newlines ? escape_lines : escape_text)(out, text);
    quote_from(start, out);
}

void format_write_csv(struct formatter *formatter, const struct record *record, struct buffer *out)
{
    time_text_append(&formatter->time, record->time, out);
    buffer_append_byte(out, ',');
    time_text_append(&formatter->received, record->received, out);
    buffer_append_byte(out, ',');
    for (enum property_kind kind = PROPERTY_PEER; kind <= PROPERTY_MESSAGE; kind++) {
        csv_append_cell(property_text(&(struct property){.kind = kind}, record),
                        formatter->options.multiline, out);
        buffer_append_byte(out, ',');
    }
    size_t start = out->length;
    if (record->field_count)
        format_json_fields(record, out);
    quote_from(start, out);
}
