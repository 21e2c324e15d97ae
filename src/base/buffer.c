#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/memory.h"

/* More than a batch of ordinary records needs. */
#define MOST_KEPT (768 * KIB)

void buffer_grow(struct buffer *buffer, size_t more)
{
    size_t needed = buffer->length + more + 1;
    size_t amortised = buffer->capacity + buffer->capacity / 2 + 64;
    buffer->capacity = needed > amortised ? needed : amortised;
    buffer->data = memory_resize(buffer->data, buffer->capacity, 1);
}

void buffer_reserve_large(struct buffer *buffer, size_t more)
{
    buffer_reserve(buffer, more);
    memory_prefer_huge_pages(buffer->data, buffer->capacity);
}

void buffer_append_decimal(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t first = sizeof digits;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    buffer_append_bytes(buffer, digits + first, sizeof digits - first);
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);

    va_start(arguments, format);
    vsnprintf(buffer_reserve(buffer, length + 1), length + 1, format, arguments);
    va_end(arguments);
    buffer->length += length;
}

const char *buffer_text(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}

void buffer_drop_front(struct buffer *buffer, size_t count)
{
    buffer->length -= count;
    if (count && buffer->length)
        memmove(buffer->data, buffer->data + count, buffer->length);
}

void buffer_clear(struct buffer *buffer)
{
    if (buffer->capacity > MOST_KEPT)
        buffer_free(buffer);
    buffer->length = 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){0};
}
