/* Finds the value that follows a key, in the many notations that logs use for pairs. */
#pragma once

#include "record/mask/secrets.h"

#define BLANKS " \t"
#define SPACES " \t\r\n"
#define QUOTES "\"'"

enum pair_form {
    PAIR_EQUALS,  /* key=value, and whatever else has no rules of its own */
    PAIR_COLON,   /* key: value */
    PAIR_ELEMENT, /* <key>value</key> */
    PAIR_TUPLE    /* ("key", "value") */
};

struct pair {
    size_t key;
    size_t key_end;
    size_t colon_end; /* for PAIR_COLON */
    size_t value;
    size_t quote_length; /* of the quote after the key as it is spelt, or 0 */
    enum pair_form form;
};

/* The word that has the byte at `at` in it, as the key of a pair that has no value yet. */
struct pair key_value_key_around(const struct secrets *secrets, size_t at);

size_t key_value_end_of_key(const struct secrets *secrets, size_t start);

/* Whether key=value starts here. */
bool key_value_starts(const struct secrets *secrets, size_t at);

/* Sets the rest of the pair. Fails if no value follows the key. */
bool key_value_find(const struct secrets *secrets, struct pair *pair);

/* Where the label starts, if the key is itself the value of a `name` or `key`. Otherwise 0. */
size_t key_value_label_before(const struct secrets *secrets, const struct pair *pair);

/* Moves past what a language prints before a string's quote, as in u'', Some("") or s:7:"". */
size_t key_value_skip_wrapper(const struct secrets *secrets, size_t at);
