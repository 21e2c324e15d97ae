/* Patterns for a whole value: * is any text, ? one character, and [a-z] or [!a-z] one of a set.
 *
 * A backslash makes the next of * ? [ ] \ " ' plain, and before anything else stands for itself.
 * A byte that is not UTF-8 counts as a character. Any thread may call. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct glob {
    struct slice pattern;
    bool ignores_case; /* of ASCII letters only */
};

/* The other functions take only patterns that have passed this. */
bool glob_check(struct slice pattern, struct error *error);

/* The only text that the pattern matches, for the caller to free, or NULL if it has a wildcard. */
char *glob_literal(struct slice pattern);

/* Takes at worst the pattern's length times the text's. */
bool glob_matches(struct glob glob, struct slice text);
