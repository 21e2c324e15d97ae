/* Reduces text to its words: runs of Unicode letters and digits, with case folded and accents kept.
 * Filters and the SQLite sink's index both go by these.
 *
 * They are those of SQLite's `unicode61 remove_diacritics 0` tokenizer, but for characters newer
 * than its tables (Unicode 6.1), which here are what Unicode says they are. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Unicode's tables and working memory. It belongs to one thread. */
struct words;

/* Fails only on a system that lacks the C.UTF-8 locale. */
struct words *words_new(struct error *error);
void words_free(struct words *words);

/* Gives " each word with one space on either side ", or " " if there is none, so that a search for
 * a phrase is a search for a substring. The result is valid until the next call. */
struct slice words_fold(struct words *words, struct slice text);
