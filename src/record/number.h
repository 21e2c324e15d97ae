/* Decimal numbers that stay text, so that they compare exactly whatever their size. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* Its value is sign * 0.DIGITS * 10^exponent. */
struct number {
    int sign;            /* -1, 0 or 1 */
    struct slice digits; /* from the first that is not 0; the decimal point may be among them */
    int64_t exponent;
};

/* Succeeds if all of `text` is like 42, -0.5, +007 or 1.5e3. The number borrows the text. */
bool number_parse(struct slice text, struct number *number);

/* Negative, zero or positive as `a` is less than, equal to or greater than `b`. */
int number_compare(const struct number *a, const struct number *b);

/* The first `count` digits, at most 18, as an integer. Zeros make up for any that are missing. */
int64_t number_leading_digits(const struct number *number, int count);

/* Whether JSON allows the text as a number, which it does not +1, 01, .5 or 1. */
bool number_is_json(struct slice text);
