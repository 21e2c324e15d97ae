/* Finds the few places in a text at which a built-in mask has to look closely. */
#pragma once

#include "base/slice.h"

/* The first offset from `at` on that may start a card's number, or one of the stems that each
 * credential has in its key or in itself, in any case. Gives the length if there is none. */
size_t prefilter_next(struct slice text, size_t at);

/* What prefilter_next does on a processor without AVX2. */
size_t prefilter_next_by_bytes(struct slice text, size_t at);
