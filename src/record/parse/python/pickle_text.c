#include "record/parse/python/pickle_text.h"

#include <math.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/utf8.h"

enum { DATE_SIZE = 4, DATETIME_SIZE = 10, UUID_SIZE = 16, UUID_MOST_DIGITS = 39 };

static bool is_call_of(const struct pickle_value *value, const char *name)
{
    return value && value->kind == PICKLE_OBJECT && value->first &&
           slice_equals(value->text, slice_from_text(name));
}

/* Before protocol 2, an instance of a plain class is made by a call of this with the class, its
 * built-in base, and its value as that base. */
static bool is_reconstructed(const struct pickle_value *value)
{
    return is_call_of(value, "copy_reg._reconstructor") ||
           is_call_of(value, "copyreg._reconstructor");
}

static struct slice class_name(const struct pickle_value *object)
{
    return is_reconstructed(object) ? object->first->value->text : object->text;
}

const struct pickle_value *pickle_text_unwrap(const struct pickle_value *value)
{
    static const char *const wrappers[] = {
        "decimal.Decimal",    "__builtin__.set",       "__builtin__.frozenset", "builtins.set",
        "builtins.frozenset", "__builtin__.bytearray", "builtins.bytearray",
    };
    if (value->kind != PICKLE_OBJECT)
        return value;
    for (size_t i = 0; i < COUNT_OF(wrappers); i++) {
        if (is_call_of(value, wrappers[i]))
            return value->first->value;
    }
    const struct pickle_value *base = is_reconstructed(value) ? pickle_item_at(value, 2) : NULL;
    return base && !slice_equals(base->text, SLICE("null")) ? base : value;
}

/* Before protocol 3, bytes are a call that encodes text as Latin-1, or a bare call if empty. */
static bool append_bytes(const struct pickle_value *value, size_t most, struct buffer *out)
{
    if (value->kind == PICKLE_OBJECT && slice_equals(value->text, SLICE("__builtin__.bytes")))
        return true;
    bool is_encoded = is_call_of(value, "_codecs.encode");
    struct slice text = is_encoded ? value->first->value->text : value->text;
    if (text.length > most || (!is_encoded && value->kind != PICKLE_BYTES))
        return false;
    while (text.length) {
        uint32_t character = 0;
        size_t length = is_encoded ? utf8_decode(text, &character) : 0;
        buffer_append_byte(out, (char)(length ? character : (uint8_t)text.data[0]));
        text = slice_after(text, length ? length : 1);
    }
    return true;
}

/* A timezone is made from a timedelta, and that from days and seconds. Other zones have rules that
 * only Python can apply, so they are left out. */
static void append_offset(const struct pickle_value *zone, struct buffer *out)
{
    const struct pickle_value *delta = pickle_item_at(zone, 0);
    const struct pickle_value *seconds = pickle_item_at(delta, 1);
    uint64_t offset = 0;
    if (!is_call_of(zone, "datetime.timezone") || !seconds ||
        !decimal_parse(seconds->text, 86400, &offset))
        return;
    bool west = slice_equals(delta->first->value->text, SLICE("-1"));
    unsigned minutes = (unsigned)(west ? 86400 - offset : offset) / 60;
    buffer_printf(out, "%c%02u:%02u", west ? '-' : '+', minutes / 60, minutes % 60);
}

static bool append_date(const struct pickle_value *value, struct buffer *out)
{
    bool has_clock = is_call_of(value, "datetime.datetime");
    size_t size = has_clock ? DATETIME_SIZE : DATE_SIZE;
    if ((!has_clock && !is_call_of(value, "datetime.date")) ||
        !append_bytes(value->first->value, 2 * size, out) || out->length != size)
        return false;
    uint8_t at[DATETIME_SIZE] = {0};
    memcpy(at, out->data, size);
    out->length = 0;
    /* The month's high bit tells the two readings of a repeated hour apart. */
    buffer_printf(out, "%04d-%02d-%02d", at[0] << 8 | at[1], at[2] & 0x7f, at[3]);
    if (has_clock) {
        buffer_printf(out, "T%02d:%02d:%02d.%06d", at[4], at[5], at[6],
                      at[7] << 16 | at[8] << 8 | at[9]);
        append_offset(pickle_item_at(value, 1), out);
    }
    return true;
}

/* Its state is {"int": number}. */
static bool append_uuid(const struct pickle_value *value, struct buffer *out)
{
    const struct pickle_value *number = pickle_item_at(value->state, 1);
    if (!slice_equals(class_name(value), SLICE("uuid.UUID")) || !number ||
        number->text.length > UUID_MOST_DIGITS || decimal_span(number->text) != number->text.length)
        return false;
    uint8_t bytes[UUID_SIZE] = {0};
    for (size_t digit = 0; digit < number->text.length; digit++) {
        unsigned carry = (unsigned)(number->text.data[digit] - '0');
        for (size_t i = UUID_SIZE; i-- > 0; carry >>= 8) {
            carry += bytes[i] * 10U;
            bytes[i] = (uint8_t)carry;
        }
    }
    for (size_t i = 0; i < UUID_SIZE; i++)
        buffer_printf(out, "%s%02x", i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", bytes[i]);
    return true;
}

/* With the fewest digits that give the same number back. */
static void append_float(double real, struct buffer *out)
{
    for (int digits = 15; digits <= 17; digits++) {
        out->length = 0;
        buffer_printf(out, "%.*g", digits, real);
        if (strtod(buffer_text(out), NULL) == real)
            break;
    }
    if (isfinite(real) && !strpbrk(buffer_text(out), ".e"))
        buffer_append(out, SLICE(".0"));
}

static void append_placeholder(const struct pickle_value *value, struct buffer *out)
{
    struct slice name = value->kind == PICKLE_LIST   ? SLICE("list")
                        : value->kind == PICKLE_DICT ? SLICE("dict")
                                                     : class_name(value);
    out->length = 0;
    buffer_printf(out, "<%.*s>", SLICE_PRINTF(name));
}

struct slice pickle_text(const struct pickle_value *value, struct buffer *scratch,
                         enum field_type *type)
{
    bool is_number = value->kind == PICKLE_FLOAT && isfinite(value->real);
    *type = value->kind == PICKLE_LITERAL || is_number ? FIELD_JSON : FIELD_TEXT;
    if (value->kind == PICKLE_LITERAL || value->kind == PICKLE_TEXT || value->kind == PICKLE_BYTES)
        return value->text;
    scratch->length = 0;
    if (value->kind == PICKLE_FLOAT)
        append_float(value->real, scratch);
    else if (!append_bytes(value, SIZE_MAX, scratch) && !append_uuid(value, scratch) &&
             !append_date(value, scratch))
        append_placeholder(value, scratch);
    return buffer_slice(scratch);
}
