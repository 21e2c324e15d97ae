/* Copies and compares slices that are mostly a few bytes long, such as keys. A call into the C
 * library would cost more than the work. Nothing outside a slice is touched. */
#pragma once

#include "base/slice.h"

/* Gives the end of the copy. */
ALWAYS_INLINE char *short_slice_copy(struct slice bytes, char *to)
{
    size_t length = bytes.length;
    if (length > 16) {
        memcpy(to, bytes.data, length);
    } else if (length >= 8) {
        memcpy(to, bytes.data, 8);
        memcpy(to + length - 8, bytes.data + length - 8, 8);
    } else if (length >= 4) {
        memcpy(to, bytes.data, 4);
        memcpy(to + length - 4, bytes.data + length - 4, 4);
    } else if (length) {
        to[0] = bytes.data[0];
        to[length / 2] = bytes.data[length / 2];
        to[length - 1] = bytes.data[length - 1];
    }
    return to + length;
}

ALWAYS_INLINE bool short_slice_equals(struct slice a, struct slice b)
{
    size_t length = a.length;
    if (length != b.length)
        return false;
    if (length > 8)
        return memcmp(a.data, b.data, length) == 0;
    if (length >= 4)
        return memcmp(a.data, b.data, 4) == 0 &&
               memcmp(a.data + length - 4, b.data + length - 4, 4) == 0;
    return length == 0 || (a.data[0] == b.data[0] && a.data[length / 2] == b.data[length / 2] &&
                           a.data[length - 1] == b.data[length - 1]);
}
