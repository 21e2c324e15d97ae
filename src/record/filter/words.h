/* Reduces text to its words: runs of Unicode letters and digits, with case folded and accents kept.
 * Filters and the indexes of the sinks all go by these.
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

/* Creates `*words` if it is NULL. A missing locale is then fatal, like a lack of memory. */
struct words *words_on_first_use(struct words **words);

/* Gives " each word with one space on either side ", or " " if there is none, so that a search for
 * a phrase is a search for a substring. The result is valid until the next call. */
struct slice words_fold(struct words *words, struct slice text);

/* The same, but the escapes of a JSON object are not undone first. Text may then be cut next to any
 * byte for which words_is_parting holds, and has the words of its pieces. */
struct slice words_fold_piece(struct words *words, struct slice text);

static inline bool words_is_alphanumeric(char byte)
{
    return (byte >= '0' && byte <= '9') || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z');
}

/* Whether the byte is in no word, whatever is next to it. */
static inline bool words_is_parting(char byte)
{
    return (signed char)byte > 0 && !words_is_alphanumeric(byte);
}

/* Takes the first word off what words_fold gave. Gives the empty slice at the end. */
struct slice words_take(struct slice *folded);

/* What a search looks for. It borrows the text. */
struct phrase {
    struct slice folded; /* as from words_fold, with at least one word */
    struct slice first;  /* its first word */
    struct slice clue;   /* the start of its longest word, which is likely to be the rarest */
};

struct phrase words_phrase(struct slice folded);

/* Whether words_fold of the text holds the phrase. */
bool words_hold(struct words *words, struct slice text, const struct phrase *phrase);
