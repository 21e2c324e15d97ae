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
