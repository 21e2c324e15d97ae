#include "record/parse/json/json_screen.h"

#include "base/decimal.h"
#include "base/scan.h"

enum { TAG_LENGTH = 3, TAG_BASE = 32, LONGEST_SAFE_INTEGER = 18 };

_Static_assert(JSON_MOST_VALUES < TAG_BASE * TAG_BASE * TAG_BASE, "each key needs its own tag");

#define NO_EXPONENT SLICE("e0")

/* Of the string that starts `text`, with its quotes; 0 if it has no end. */
static size_t string_length(struct slice text)
{
    for (size_t at = 1; at < text.length; at += text.data[at] == '\\' ? 2 : 1) {
        at += scan_json_special(slice_after(text, at));
        if (at == text.length)
            break;
        if (text.data[at] == '"')
            return at + 1;
    }
    return 0;
}

static size_t number_length(struct slice text)
{
    size_t length = 0;
    while (length < text.length && text.data[length] &&
           strchr("0123456789.eE+-", text.data[length]))
        length++;
    return length;
}

static bool is_long_integer(struct slice number)
{
    return number.length > LONGEST_SAFE_INTEGER && decimal_span(number) == number.length;
}

/* The tag is the key's place in the text, and goes just inside its opening quote. */
static void append_key(struct slice quoted, unsigned place, struct buffer *out)
{
    buffer_append_byte(out, '"');
    for (int i = 0; i < TAG_LENGTH; i++, place /= TAG_BASE)
        buffer_append_byte(out, (char)('0' + place % TAG_BASE));
    buffer_append(out, slice_after(quoted, 1));
}

/* These two give the length of what they copied from the start of `text`. */

static size_t copy_string(struct slice text, unsigned place, struct buffer *out)
{
    struct slice quoted = slice_head(text, string_length(text));
    struct slice rest = slice_after(text, quoted.length);
    if (slice_starts_with(slice_trim(rest), SLICE(":")))
        append_key(quoted, place, out);
    else
        buffer_append(out, quoted);
    return quoted.length;
}

static size_t copy_number(struct slice text, struct buffer *out)
{
    struct slice number = slice_head(text, number_length(text));
    buffer_append(out, number);
    if (is_long_integer(number))
        buffer_append(out, NO_EXPONENT);
    return number.length;
}

bool json_screen(struct slice text, struct buffer *out)
{
    unsigned values = 0;
    unsigned containers = 0;
    text = slice_trim(text);
    buffer_reserve(out, text.length + text.length / 4);
    while (text.length) {
        char byte = text.data[0];
        bool opens = byte == '{' || byte == '[';
        containers += opens;
        values += opens || byte == ',';
        /* Even in its strict mode json-c takes a key in single quotes, which would have no tag. */
        if (values > JSON_MOST_VALUES || containers > JSON_MOST_CONTAINERS || byte == '\'')
            return false;

        size_t length = 1;
        if (byte == '"')
            length = copy_string(text, values, out);
        else if (decimal_is_digit(byte))
            length = copy_number(text, out);
        else
            buffer_append_byte(out, byte);
        if (length == 0)
            return false;
        text = slice_after(text, length);
    }
    return true;
}

struct slice json_screen_key(const char *key)
{
    return slice_from_text(key + strnlen(key, TAG_LENGTH));
}

struct slice json_screen_number(const char *number)
{
    struct slice text = slice_from_text(number);
    size_t sign = number[0] == '-';
    size_t digits = decimal_span(slice_after(text, sign));
    if (digits > LONGEST_SAFE_INTEGER &&
        slice_equals(slice_after(text, sign + digits), NO_EXPONENT))
        text.length = sign + digits;
    return text;
}
