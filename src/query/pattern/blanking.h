/* Blanks the parts of one message that are sure to vary: words with digits, addresses, paths, ids,
 * the names of days and months, and JSON's values. The result is a pattern. */
#pragma once

#include "base/buffer.h"

/* Stands in a pattern for a whole word. No other word has this byte. */
#define BLANK '\1'

/* Reads only the start of a long message. */
void blanking_append(struct slice message, struct buffer *out);

/* Like java.io.IOException, which is no address, and is never blanked. */
bool blanking_names_exception(struct slice word);

/* The next word of a pattern from `*at` on, or the empty slice at its end. Moves `at` past it. */
struct slice blanking_next_word(struct slice pattern, size_t *at);

/* Whether `key` is the pattern, or becomes it if some more of its words are blanked. */
bool blanking_fits(struct slice key, struct slice pattern);

/* Appends a pattern as people read it, with <*> for each blank. */
void blanking_show(struct slice pattern, struct buffer *out);
