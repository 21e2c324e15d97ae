/* escape.h for short values that seldom need it, such as a host: a plain one costs no call. */
#pragma once

#include "base/escape.h"
#include "base/scan_inline.h"

ALWAYS_INLINE void escape_short_word(struct buffer *out, struct slice bytes)
{
    size_t length = out->length;
    if (scan_for(SCAN_SPACE, bytes, true, buffer_reserve(out, bytes.length)) == bytes.length)
        out->length = length + bytes.length;
    else
        escape_word(out, bytes);
}
