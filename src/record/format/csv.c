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
    struct slice trimmed = slice_trim(text);
    bool has_sign = false;
    if (trimmed.length && strchr("=+-@\xef", trimmed.data[0])) {
        for (size_t i = 0; i < COUNT_OF(signs); i++)
            has_sign |= slice_starts_with(trimmed, slice_from_text(signs[i]));
    }
    return has_sign ? !number_is_json(text) : slice_starts_with(text, SLICE("\t"));
}

/* Puts quotes round what `out` has from `start` on, if it needs them. Semicolons and tabs part
 * cells in some spreadsheets. The text is escaped, so it has no NUL. */
static void quote_from(size_t start, struct buffer *out)
{
    if (!strpbrk(buffer_text(out) + start, "\",;\t\n"))
        return;
    size_t quotes = 0;
    for (const char *at = out->data + start; (at = strchr(at, '"')); at++)
        quotes++;
    /* The text moves up, and comes back a run at a time, each with its last quote doubled. */
    buffer_reserve(out, quotes + 3);
    char *to = out->data + start;
    const char *from = memmove(to + quotes + 2, to, out->length - start + 1);
    out->length += quotes + 2;
    *to++ = '"';
    for (size_t i = 0; i <= quotes; i++) {
        size_t length = (size_t)(strchrnul(from, '"') - from) + (i < quotes);
        to = (char *)memmove(to, from, length) + length;
        from += length;
        *to++ = '"';
    }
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
