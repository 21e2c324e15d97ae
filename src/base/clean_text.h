/* Copies text that needs little or no escaping, many bytes at a time. */
#pragma once

#include "base/buffer.h"

/* Whether `bytes` is all printable ASCII, and with `quoting` has no quote or backslash. If so, it
 * has been copied to `to`, which has room for it. */
bool clean_text_copy_if_plain(struct slice bytes, char *to, bool quoting);

/* Appends the longest start of `bytes` that is valid UTF-8 with no control character, and gives its
 * length. With `quoting`, each quote and backslash gets a backslash before it. */
size_t clean_text_append(struct buffer *out, struct slice bytes, bool quoting);

/* The same without AVX2, which the above uses where it can. A test holds the two equal. */
size_t clean_text_append_portable(struct buffer *out, struct slice bytes, bool quoting);
