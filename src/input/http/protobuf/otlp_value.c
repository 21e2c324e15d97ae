#include "input/http/protobuf/otlp_value.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "input/http/otlp.h"
#include "library/openssl.h"
#include "proto/otlp.pb-c.h"
#include "record/reading.h"

enum { MILLION = 1000000 };

/* The tags of fields 1 and 2 when they hold bytes, and of a Value's integer. */
enum { FIRST_TAG = 0x0a, SECOND_TAG = 0x12, INTEGER_TAG = 0x18 };

/*
 * A call to protobuf-c takes some 500 instructions, and a record would need two for each attribute.
 * So the usual encodings of a KeyValue, a string and an integer are decoded here, and any other is
 * left to the library. This function takes a tag, and a number of up to 63 bits after it.
 */
ALWAYS_INLINE bool take_tagged_number(struct slice *bytes, char tag, uint64_t *number)
{
    if (!reading_take(bytes, tag))
        return false;
    *number = 0;
    for (unsigned shift = 0; shift < 63 && bytes->length; shift += 7) {
        unsigned char byte = (unsigned char)bytes->data[0];
        *bytes = slice_after(*bytes, 1);
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

ALWAYS_INLINE bool take_field(struct slice *bytes, char tag, struct slice *field)
{
    uint64_t length;
    if (!take_tagged_number(bytes, tag, &length) || length > bytes->length)
        return false;
    *field = slice_head(*bytes, (size_t)length);
    *bytes = slice_after(*bytes, field->length);
    return true;
}

ALWAYS_INLINE bool is_usual_integer(struct slice bytes, uint64_t *number)
{
    return take_tagged_number(&bytes, INTEGER_TAG, number) && bytes.length == 0;
}

ALWAYS_INLINE bool is_usual_string(struct slice bytes, struct slice *text)
{
    return take_field(&bytes, FIRST_TAG, text) && bytes.length == 0;
}

ALWAYS_INLINE bool is_usual_member(struct slice bytes, struct slice *key, struct slice *value)
{
    return take_field(&bytes, FIRST_TAG, key) && take_field(&bytes, SECOND_TAG, value) &&
           bytes.length == 0;
}

static void write_integer(struct buffer *out, int64_t number)
{
    if (number < 0)
        buffer_append_byte(out, '-');
    buffer_append_decimal(out, number < 0 ? -(uint64_t)number : (uint64_t)number);
}

/* Most numbers have few decimals, and for them printf would take as long as all of the record. */
static bool write_short_real(struct buffer *out, double number)
{
    double size = fabs(number);
    uint64_t millionths = size < 1e9 ? (uint64_t)llrint(size * MILLION) : 0;
    if ((double)millionths / MILLION != size)
        return false;
    if (number < 0)
        buffer_append_byte(out, '-');
    buffer_append_decimal(out, millionths / MILLION);
    if (millionths % MILLION) {
        /* A leading 1 keeps the fraction's zeros, and becomes the point. */
        size_t point = out->length;
        buffer_append_decimal(out, MILLION + millionths % MILLION);
        out->data[point] = '.';
        while (out->data[out->length - 1] == '0')
            out->length--;
    }
    return true;
}

/*
 * Writes the fewest digits that read back as the same number. NaN and the infinities are spelt as
 * in OTLP's JSON.
 */
static void write_real(struct buffer *out, double number)
{
    if (!isfinite(number)) {
        buffer_printf(out, "\"%s\"", isnan(number) ? "NaN" : number < 0 ? "-Infinity" : "Infinity");
    } else if (!write_short_real(out, number)) {
        size_t start = out->length;
        for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
            out->length = start;
            buffer_printf(out, "%.*g", digits, number);
            if (strtod(buffer_text(out) + start, NULL) == number)
                break;
        }
    }
}

static void write_base64(struct buffer *out, ProtobufCBinaryData binary, size_t ceiling)
{
    struct slice bytes = entry_clip(out, message_bytes(binary), ceiling);
    uint8_t *room = (uint8_t *)buffer_reserve(out, bytes.length / 3 * 4 + 5);
    out->length += (size_t)EVP_EncodeBlock(room, (const uint8_t *)bytes.data, (int)bytes.length);
}

static const Otlp__Value *unpack_value(struct message_pool *pool, struct slice bytes)
{
    return message_pool_unpack(pool, &otlp__value__descriptor, bytes);
}

static bool write_value(struct message_pool *pool, struct buffer *out, const Otlp__Value *value,
                        int depth);

static bool write_container(struct message_pool *pool, struct buffer *out, struct slice bytes,
                            bool is_map, int depth)
{
    const Otlp__List *list = message_pool_unpack(pool, &otlp__list__descriptor, bytes);
    if (!list || depth > OTLP_MOST_DEPTH)
        return false;
    buffer_append_byte(out, is_map ? '{' : '[');
    for (size_t i = 0; i < list->n_items; i++) {
        struct slice item = message_bytes(list->items[i]);
        if (is_map ? !otlp_value_write_member(pool, out, item, depth)
                   : !write_value(pool, out, unpack_value(pool, item), depth))
            return false;
    }
    entry_write_close(out, is_map ? '}' : ']');
    return true;
}

/* Fails for NULL. */
static bool write_value(struct message_pool *pool, struct buffer *out, const Otlp__Value *value,
                        int depth)
{
    if (!value)
        return false;
    switch (value->kind_case) {
    case OTLP__VALUE__KIND_TEXT:
        entry_write_string(out, message_bytes(value->text), ',', pool->ceiling);
        return true;
    case OTLP__VALUE__KIND_ARRAY:
        return write_container(pool, out, message_bytes(value->array), false, depth + 1);
    case OTLP__VALUE__KIND_MAP:
        return write_container(pool, out, message_bytes(value->map), true, depth + 1);
    case OTLP__VALUE__KIND_TRUTH:
        buffer_append(out, value->truth ? SLICE("true") : SLICE("false"));
        break;
    case OTLP__VALUE__KIND_INTEGER:
        write_integer(out, value->integer);
        break;
    case OTLP__VALUE__KIND_REAL:
        write_real(out, value->real);
        break;
    case OTLP__VALUE__KIND_BINARY:
        buffer_append_byte(out, '"');
        write_base64(out, value->binary, pool->ceiling);
        buffer_append_byte(out, '"');
        break;
    default:
        buffer_append(out, SLICE("null"));
    }
    buffer_append_byte(out, ',');
    return true;
}

bool otlp_value_write_member(struct message_pool *pool, struct buffer *out, struct slice bytes,
                             int depth)
{
    struct slice key, value, text;
    if (!is_usual_member(bytes, &key, &value)) {
        const Otlp__KeyValue *member =
            message_pool_unpack(pool, &otlp__key_value__descriptor, bytes);
        if (!member)
            return false;
        key = message_bytes(member->key);
        value = message_bytes(member->value);
    }
    entry_write_string(out, key, ':', pool->ceiling);
    uint64_t number;
    if (is_usual_string(value, &text)) {
        entry_write_string(out, text, ',', pool->ceiling);
    } else if (is_usual_integer(value, &number)) {
        buffer_append_decimal(out, number);
        buffer_append_byte(out, ',');
    } else {
        return write_value(pool, out, unpack_value(pool, value), depth);
    }
    return true;
}

bool otlp_value_as_line(struct message_pool *pool, struct buffer *scratch, struct slice bytes,
                        struct slice *line)
{
    if (is_usual_string(bytes, line))
        return true;
    const Otlp__Value *value = unpack_value(pool, bytes);
    if (!value)
        return false;
    if (value->kind_case == OTLP__VALUE__KIND_TEXT) {
        *line = message_bytes(value->text);
        return true;
    }
    if (value->kind_case == OTLP__VALUE__KIND_BINARY) {
        write_base64(scratch, value->binary, pool->ceiling);
    } else if (value->kind_case != OTLP__VALUE__KIND__NOT_SET) {
        if (!write_value(pool, scratch, value, 0))
            return false;
        scratch->length--;
    }
    *line = buffer_slice(scratch);
    return true;
}
