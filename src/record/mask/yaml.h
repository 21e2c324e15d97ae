/* Finds the values that YAML nests under a key by indenting them. */
#pragma once

#include "record/mask/key_value.h"

/* Gives the end of the lines nested under the pair's key, and moves `*start` to their start. Gives
 * 0 if there are none. */
size_t yaml_end_of_block(const struct secrets *secrets, const struct pair *pair, size_t *start);

/* Whether a line ends here, and what follows is plainly another line. */
bool yaml_ends_line(const struct secrets *secrets, size_t at);
