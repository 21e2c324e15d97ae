/* Copies text for as long as it needs no escaping: valid UTF-8 with no control character and, with
 * `quoting`, no quote or backslash. It gives the length copied. `to` must have room for all of
 * `bytes`, since more may be copied than that. */
#pragma once

#include "base/slice.h"

/* With AVX2 where the processor has it. */
size_t clean_text_copy(struct slice bytes, bool quoting, char *to);

/* The same for any processor. A test holds the two equal. */
size_t clean_text_copy_portable(struct slice bytes, bool quoting, char *to);
