/* Makes a sender's bytes safe to show or store. The result is always valid UTF-8, and a byte that
 * is not UTF-8 is written like \xfc, so that none is lost. */
#pragma once

#include "base/buffer.h"

/* For one line of text: a newline becomes \n, and other control characters but tab like \x1b. */
void escape_text(struct buffer *out, struct slice bytes);

/* As escape_text, but newlines stay. */
void escape_lines(struct buffer *out, struct slice bytes);

/* As escape_text, for one column of a line: white space of any script is written like \x20. */
void escape_word(struct buffer *out, struct slice bytes);

/* As escape_word, and all that is not ASCII is escaped too. */
void escape_ascii_word(struct buffer *out, struct slice bytes);

/* As escape_text, for between double quotes: a quote or a backslash gets a backslash before it. */
void escape_quoted(struct buffer *out, struct slice bytes);

/* For part of a file's name: a slash, a control character or a leading dot becomes _. */
void escape_file_name(struct buffer *out, struct slice bytes);

/* For a pattern of glob or fnmatch that matches only these bytes, which need not be UTF-8. */
void escape_glob(struct buffer *out, struct slice bytes);

/* For the inside of a JSON string. */
void escape_json(struct buffer *out, struct slice bytes);

/* For a destination that takes any text: only NUL and what is not UTF-8 change. */
void escape_binary(struct buffer *out, struct slice bytes);
