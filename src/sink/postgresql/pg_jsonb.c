#include "sink/postgresql/pg_jsonb.h"

#include "base/decimal.h"
#include "base/scan.h"

/* jsonb takes more, but writes out every digit of 1e100000 whenever it is read. */
enum { MOST_DIGITS = 1000 };

/* The next three functions return how many bytes they took from the start of `text`. */

static size_t copy_escape(struct buffer *out, struct slice text)
{
    struct slice nul = SLICE("\\u0000");
    bool is_nul = slice_starts_with(text, nul);
    struct slice taken = is_nul ? nul : slice_head(text, 2);
    buffer_append(out, is_nul ? SLICE("\\\\x00") : taken);
    return taken.length;
}

static size_t copy_string(struct buffer *out, struct slice text)
{
    buffer_append_byte(out, '"');
    struct slice rest = slice_after(text, 1);
    while (rest.length) {
        if (rest.data[0] == '\\') {
            rest = slice_after(rest, copy_escape(out, rest));
            continue;
        }
        bool ends = rest.data[0] == '"';
        size_t length = ends ? 1 : 1 + scan_json_special(slice_after(rest, 1));
        buffer_append(out, slice_head(rest, length));
        rest = slice_after(rest, length);
        if (ends)
            break;
    }
    return text.length - rest.length;
}

static size_t copy_number(struct buffer *out, struct slice text)
{
    size_t length = 0;
    size_t exponent_at = 0;
    for (; length < text.length && strchr("0123456789.eE+-", text.data[length]); length++) {
        if (length && strchr("eE+-", text.data[length]))
            exponent_at = length + 1;
    }
    struct slice number = slice_head(text, length);
    uint64_t exponent;
    bool fits =
        length <= MOST_DIGITS &&
        (!exponent_at || decimal_parse(slice_after(number, exponent_at), MOST_DIGITS, &exponent));
    struct slice quote = fits ? SLICE("") : SLICE("\"");
    buffer_append(out, quote);
    buffer_append(out, number);
    buffer_append(out, quote);
    return length;
}

void pg_jsonb_append(struct buffer *out, struct slice json)
{
    while (json.length) {
        char byte = json.data[0];
        size_t length = 1;
        if (byte == '"')
            length = copy_string(out, json);
        else if (byte == '-' || decimal_is_digit(byte))
            length = copy_number(out, json);
        else
            buffer_append_byte(out, byte);
        json = slice_after(json, length);
    }
}
