/* Finds passwords and tokens: by the key before them, in URLs, and by their own shape. */
#pragma once

#include "record/mask/secrets.h"

/* Marks the credential that the stem at `at` (see prefilter.h) announces, if there is one. Gives
 * the offset from which to look for the next. */
size_t credentials_find(struct secrets *secrets, size_t at);
