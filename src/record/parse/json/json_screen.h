/* Gets a sender's text ready for json-c, which would spend 400 times its size on a row of empty
 * objects, keep only the last value of a repeated key, end a key at a NUL, clamp an integer past 64
 * bits, and take an escaped character such as U+2D800 for half of one. */
#pragma once

#include "base/buffer.h"

enum { JSON_MOST_VALUES = 8192, JSON_MOST_CONTAINERS = 1024 };

/* Appends a copy in which each key is unique, surrogate pairs are UTF-8, and each long integer has
 * an exponent, since json-c keeps the text of such a number. Gives the number of arrays and
 * objects, or 0 for text that is past the limits. It need not notice other faults. */
size_t json_screen(struct slice text, struct buffer *out);

/* These give the sender's key or number back, from json-c's text for it. */
struct slice json_screen_key(const char *key);
struct slice json_screen_number(const char *number);
