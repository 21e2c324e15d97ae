/* RFC 8259's grammar and no more. json-c cannot be the judge: it takes NaN and 1. for numbers. */
#pragma once

#include "base/slice.h"

/* Whether the text is one value, with no white space between its tokens. */
bool strict_json_is_compact(struct slice text);
