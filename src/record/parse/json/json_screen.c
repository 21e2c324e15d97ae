#include "record/parse/json/json_screen.h"

#include <stdlib.h>

#include "base/decimal.h"
#include "base/scan.h"
#include "base/utf8.h"

enum { TAG_LENGTH = 3, TAG_BASE = 32, LONGEST_SAFE_INTEGER = 18 };
enum { UNIT_LENGTH = 6, HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400 };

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

/* The value of the \uXXXX that starts `text`, or else UINT32_MAX. */
static uint32_t escaped_unit(struct slice text)
{
    char digits[5] = {0};
    if (text.length >= UNIT_LENGTH && slice_starts_with(text, SLICE("\\u")))
        memcpy(digits, text.data + 2, 4);
    bool valid = strspn(digits, "0123456789abcdefABCDEF") == 4;
    return valid ? (uint32_t)strtoul(digits, NULL, 16) : UINT32_MAX;
}

/* These three give the length of what they copied from the start of `text`. */

static size_t copy_escape(struct slice text, bool in_key, struct buffer *out)
{
    uint32_t unit = escaped_unit(text);
    if (unit == 0 && in_key) {
        buffer_append(out, SLICE("\\\\x00"));
        return UNIT_LENGTH;
    }
    uint32_t high = unit - HIGH_SURROGATE;
    if (high < SURROGATES) {
        uint32_t low = escaped_unit(slice_after(text, UNIT_LENGTH)) - LOW_SURROGATE;
        if (low < SURROGATES) {
            utf8_append(out, 0x10000 + high * SURROGATES + low);
            return 2 * (size_t)UNIT_LENGTH;
        }
    }
    buffer_append(out, slice_head(text, 2));
    return 2;
}

static size_t copy_string(struct slice text, unsigned place, struct buffer *out)
{
    size_t length = string_length(text);
    if (length == 0)
        return 0;
    bool is_key = slice_starts_with(slice_trim(slice_after(text, length)), SLICE(":"));
    buffer_append_byte(out, '"');
    /* A key's tag is its place in the text. */
    for (int i = 0; is_key && i < TAG_LENGTH; i++, place /= TAG_BASE)
        buffer_append_byte(out, (char)('0' + place % TAG_BASE));

    struct slice rest = slice_between(text.data + 1, text.data + length);
    for (const char *escape; (escape = memchr(rest.data, '\\', rest.length));) {
        buffer_append(out, slice_between(rest.data, escape));
        rest = slice_between(escape, text.data + length);
        rest = slice_after(rest, copy_escape(rest, is_key, out));
    }
    buffer_append(out, rest);
    return length;
}

static size_t copy_number(struct slice text, struct buffer *out)
{
    struct slice number = slice_head(text, number_length(text));
    buffer_append(out, number);
    if (is_long_integer(number))
        buffer_append(out, NO_EXPONENT);
    return number.length;
}

size_t json_screen(struct slice text, struct buffer *out)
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
            return 0;

        size_t length = 1;
        if (byte == '"')
            length = copy_string(text, values, out);
        else if (decimal_is_digit(byte))
            length = copy_number(text, out);
        else
            buffer_append_byte(out, byte);
        if (length == 0)
            return 0;
        text = slice_after(text, length);
    }
    return containers;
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
