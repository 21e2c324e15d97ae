/* Decimal numbers that add up exactly, so that a sum does not depend on the order of its terms.
 * One has up to 36 digits before the point and 27 after it. A zeroed struct is 0. */
#pragma once

#include "base/buffer.h"

enum { AMOUNT_LIMBS = 8 };

/* Each limb counts a billion times what the one before it does. The last takes a sum's carries. */
struct amount {
    int64_t limbs[AMOUNT_LIMBS];
};

/* Takes what number_parse does, unless it is too large. Further decimals are dropped. */
bool amount_parse(struct slice text, struct amount *amount);

struct amount amount_from_integer(int64_t integer);

/* For an amount that amount_from_integer made. */
int64_t amount_to_integer(const struct amount *amount);

/* Adds `term` to the sum `times` times. If `term` is itself a sum, call amount_carry on it
 * first. */
void amount_add(struct amount *sum, const struct amount *term, uint64_t times);

/* Normalises a sum's limbs. Call it before passing a sum to the functions below or using it as a
 * term. */
void amount_carry(struct amount *sum);

int amount_compare(const struct amount *a, const struct amount *b);
double amount_to_double(const struct amount *amount);

/* Appends the amount as a JSON number, with no exponent and no needless zero. */
void amount_append(const struct amount *amount, struct buffer *out);
