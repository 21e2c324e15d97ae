/* escape.h for short values that seldom need it, such as a host: a plain one costs no call. */
#pragma once

#include "base/escape.h"
#include "base/scan_inline.h"

ALWAYS_INLINE bool escape_append_if_plain(struct buffer *out, struct slice bytes,
                                          enum scan_target target)
{
    size_t length = out->length;
    if (scan_for(target, bytes, true, buffer_reserve(out, bytes.length)) < bytes.length)
        return false;
    out->length = length + bytes.length;
    return true;
}

ALWAYS_INLINE void escape_short_word(struct buffer *out, struct slice bytes)
{
    if (!escape_append_if_plain(out, bytes, SCAN_SPACE))
        escape_word(out, bytes);
}

ALWAYS_INLINE void escape_short_json(struct buffer *out, struct slice bytes)
{
    if (!escape_append_if_plain(out, bytes, SCAN_QUOTING))
        escape_json(out, bytes);
}
