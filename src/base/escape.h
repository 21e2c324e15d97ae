/* Makes a sender's bytes safe to show or store. The result is always valid UTF-8, and a byte that
 * is not UTF-8 is written like \xfc, so that none is lost. */
#pragma once

#include "base/buffer.h"

/* For one line of text: a newline becomes \n, and other control characters but tab like \x1b. */
void escape_text(struct buffer *out, struct slice bytes);

/* For the inside of a JSON string. */
void escape_json(struct buffer *out, struct slice bytes);

/* For a destination that takes any text: only NUL and what is not UTF-8 change. */
void escape_binary(struct buffer *out, struct slice bytes);
