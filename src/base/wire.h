/* Little-endian numbers and counted strings, as logpond's stored formats hold them. */
#pragma once

#include <endian.h>
#include <stdint.h>

#include "base/buffer.h"

static inline void wire_store_u32(char *at, uint32_t value)
{
    value = htole32(value);
    memcpy(at, &value, sizeof value);
}

static inline void wire_store_u64(char *at, uint64_t value)
{
    value = htole64(value);
    memcpy(at, &value, sizeof value);
}

static inline uint32_t wire_load_u32(const char *at)
{
    uint32_t value;
    memcpy(&value, at, sizeof value);
    return le32toh(value);
}

static inline uint64_t wire_load_u64(const char *at)
{
    uint64_t value;
    memcpy(&value, at, sizeof value);
    return le64toh(value);
}

static inline void wire_put_u32(struct buffer *out, uint32_t value)
{
    wire_store_u32(buffer_reserve(out, sizeof value), value);
    out->length += sizeof value;
}

static inline void wire_put_u64(struct buffer *out, uint64_t value)
{
    wire_store_u64(buffer_reserve(out, sizeof value), value);
    out->length += sizeof value;
}

static inline void wire_put_string(struct buffer *out, struct slice text)
{
    wire_put_u32(out, (uint32_t)text.length);
    buffer_append(out, text);
}

enum { WIRE_LONGEST_VARINT = 10 };

/* Seven bits a byte, the lowest first, with the top bit set in all but the last. Gives the end. */
static inline char *wire_store_varint(char *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *at++ = (char)(value | 0x80);
    *at = (char)value;
    return at + 1;
}

static inline void wire_put_varint(struct buffer *out, uint64_t value)
{
    buffer_end_at(out, wire_store_varint(buffer_reserve(out, WIRE_LONGEST_VARINT), value));
}

/* A string that is counted by a varint. */
static inline void wire_put_short_string(struct buffer *out, struct slice text)
{
    wire_put_varint(out, text.length);
    buffer_append(out, text);
}

/* Reading past the end gives zeros and sets `failed`, so a caller checks once, afterwards. */
struct wire_reader {
    struct slice rest;
    bool failed;
};

static inline struct slice wire_take(struct wire_reader *reader, size_t count)
{
    if (count > reader->rest.length) {
        *reader = (struct wire_reader){.failed = true};
        return (struct slice){0};
    }
    struct slice taken = {reader->rest.data, count};
    reader->rest = slice_after(reader->rest, count);
    return taken;
}

static inline uint8_t wire_take_u8(struct wire_reader *reader)
{
    struct slice bytes = wire_take(reader, 1);
    return bytes.length ? (uint8_t)bytes.data[0] : 0;
}

static inline uint32_t wire_take_u32(struct wire_reader *reader)
{
    struct slice bytes = wire_take(reader, sizeof(uint32_t));
    return bytes.length ? wire_load_u32(bytes.data) : 0;
}

static inline uint64_t wire_take_u64(struct wire_reader *reader)
{
    struct slice bytes = wire_take(reader, sizeof(uint64_t));
    return bytes.length ? wire_load_u64(bytes.data) : 0;
}

static inline struct slice wire_take_string(struct wire_reader *reader)
{
    return wire_take(reader, wire_take_u32(reader));
}

ALWAYS_INLINE uint64_t wire_take_varint(struct wire_reader *reader)
{
    uint64_t value = 0;
    for (size_t i = 0; i < reader->rest.length && i < WIRE_LONGEST_VARINT; i++) {
        uint8_t byte = (uint8_t)reader->rest.data[i];
        value |= (uint64_t)(byte & 0x7f) << 7 * i;
        if (byte < 0x80) {
            reader->rest = slice_after(reader->rest, i + 1);
            return value;
        }
    }
    *reader = (struct wire_reader){.failed = true};
    return 0;
}

/* A varint that may be at most `most`. */
ALWAYS_INLINE uint32_t wire_take_count(struct wire_reader *reader, uint32_t most)
{
    uint64_t count = wire_take_varint(reader);
    if (count <= most)
        return (uint32_t)count;
    *reader = (struct wire_reader){.failed = true};
    return 0;
}

ALWAYS_INLINE struct slice wire_take_short_string(struct wire_reader *reader)
{
    return wire_take(reader, wire_take_count(reader, UINT32_MAX));
}
