#pragma once

#include "base/buffer.h"

/* Both give a pattern that fits any text that has the phrase, as words_fold gave it, and some that
 * has not. Neither depends on a locale of the database's. */

/* A regular expression of PostgreSQL's. */
void pg_words_pattern(struct slice phrase, struct buffer *out);

/* One for LIKE, which is three times as quick and less choosy. The text must have its ASCII in
 * lower case, and no escapes of JSON's. */
void pg_words_like(struct slice phrase, struct buffer *out);
