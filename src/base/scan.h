/* Finds the bytes that matter in long runs that do not, many at a time. Each function gives the
 * offset of the first such byte, or the length if there is none, and reads only inside the slice.
 */
#pragma once

#include "base/slice.h"

/* LF or NUL. */
size_t scan_line_end(struct slice bytes);

/* The same, and copies the bytes before it. `to` has room for all of `bytes`, since some after the
 * line's end may be copied too. */
size_t scan_copy_line(struct slice bytes, char *to);

/* Anything but printable ASCII. */
size_t scan_unprintable(struct slice bytes);

/* Anything but printable ASCII, or a quote or a backslash. */
size_t scan_json_special(struct slice bytes);

/* Where `needle`, which is not empty, first occurs if bit 0x20 of every byte is ignored. So it
 * finds ASCII letters in either case, and a few other things besides. */
size_t scan_caseless(struct slice bytes, struct slice needle);
