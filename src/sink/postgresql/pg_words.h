#pragma once

#include "base/buffer.h"

/* Appends a regular expression of PostgreSQL's that is found in any text that has the phrase, as
 * words_fold gave it, and in some that has not. It depends on no locale of the database's. */
void pg_words_pattern(struct slice phrase, struct buffer *out);
