#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* Reads the character that starts `bytes`, which is not empty, and gives its length. Gives 0 for
 * anything that RFC 3629 forbids: stray, overlong or cut sequences, and surrogates. */
static inline size_t utf8_decode(struct slice bytes, uint32_t *character)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t value = (unsigned char)bytes.data[0];
    if (value < 0x80) {
        *character = value;
        return 1;
    }
    size_t length = value < 0xe0 ? 2 : value < 0xf0 ? 3 : 4;
    if (value < 0xc0 || value > 0xf4 || bytes.length < length)
        return 0;
    value &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        uint32_t byte = (unsigned char)bytes.data[i];
        if ((byte & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (byte & 0x3f);
    }
    if (value < smallest[length] || value > 0x10ffff || (value >= 0xd800 && value <= 0xdfff))
        return 0;
    *character = value;
    return length;
}

static inline void utf8_append(struct buffer *out, uint32_t character)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    int following = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    buffer_append_byte(out, (char)(leads[following] | character >> (6 * following)));
    while (following--)
        buffer_append_byte(out, (char)(0x80 | (character >> (6 * following) & 0x3f)));
}

/* The first `most` bytes, or up to three fewer, so as not to end inside a character. */
static inline struct slice utf8_head(struct slice text, size_t most)
{
    struct slice head = slice_head(text, most);
    while (head.length < text.length && head.length && head.length + 3 > most &&
           (text.data[head.length] & 0xc0) == 0x80)
        head.length--;
    return head;
}

/* C0, DEL and C1: what a terminal may take for a command. */
static inline bool utf8_is_control(uint32_t character)
{
    return character < 0x20 || (character >= 0x7f && character <= 0x9f);
}

/* By its byte order mark, or by the NUL that goes with each ASCII character. */
static inline bool utf8_looks_like_utf16(struct slice text)
{
    if (slice_starts_with(text, SLICE("\xff\xfe")) || slice_starts_with(text, SLICE("\xfe\xff")))
        return true;
    const char *bytes = text.data;
    return text.length >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] &&
           !bytes[1] == !bytes[3];
}
