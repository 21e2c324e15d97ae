/* Turns a phrase from words_fold into SQL patterns. */
#pragma once

#include "base/buffer.h"

/* Each pattern matches all text that has the phrase, and some that does not. Neither depends on
 * the database's locale. */

/* A regular expression of PostgreSQL's. */
void pg_words_pattern(struct slice phrase, struct buffer *out);

/* A pattern for LIKE, which is three times as quick but less selective. The text must have its
 * ASCII in lower case, and no JSON escapes. */
void pg_words_like(struct slice phrase, struct buffer *out);
