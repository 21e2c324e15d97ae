/* Bytes that grow as needed. A zeroed struct is an empty buffer; setting `length` to 0 empties one
 * and keeps its memory. Growing may move `data`. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

struct buffer {
    char *data;
    size_t length;
    size_t capacity;
};

void buffer_grow(struct buffer *buffer, size_t more);

/* Makes room for `more` bytes and returns where they go. The caller adds what it used to `length`.
 */
ALWAYS_INLINE char *buffer_reserve(struct buffer *buffer, size_t more)
{
    if (__builtin_expect(buffer->capacity - buffer->length <= more, 0))
        buffer_grow(buffer, more);
    return buffer->data + buffer->length;
}

/* Makes room for several MiB that will mostly be used, in huge pages. */
void buffer_reserve_large(struct buffer *buffer, size_t more);

/* Says that the room which was reserved is used up to `end`. */
ALWAYS_INLINE void buffer_end_at(struct buffer *buffer, const char *end)
{
    buffer->length = (size_t)(end - buffer->data);
}

ALWAYS_INLINE void buffer_append_bytes(struct buffer *buffer, const void *bytes, size_t count)
{
    if (count) {
        memcpy(buffer_reserve(buffer, count), bytes, count);
        buffer->length += count;
    }
}

ALWAYS_INLINE void buffer_append(struct buffer *buffer, struct slice bytes)
{
    buffer_append_bytes(buffer, bytes.data, bytes.length);
}

ALWAYS_INLINE void buffer_append_byte(struct buffer *buffer, char byte)
{
    *buffer_reserve(buffer, 1) = byte;
    buffer->length++;
}

static inline struct slice buffer_slice(const struct buffer *buffer)
{
    return (struct slice){buffer->data, buffer->length};
}

void buffer_append_decimal(struct buffer *buffer, uint64_t number);
void buffer_printf(struct buffer *buffer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The contents with a NUL after them, which `length` does not count. */
const char *buffer_text(struct buffer *buffer);

void buffer_drop_front(struct buffer *buffer, size_t count);

/* Empties a buffer that is used again and again. It keeps its memory, unless a rare huge record has
 * made that large. */
void buffer_clear(struct buffer *buffer);

/* Releases the memory and leaves an empty buffer. */
void buffer_free(struct buffer *buffer);
