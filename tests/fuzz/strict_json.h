/* RFC 8259's grammar and no more. logpond's own reader cannot be the judge: it forgives slips. */
#pragma once

#include "base/slice.h"

/* Whether the text is one value, with no white space between its tokens. */
bool strict_json_is_compact(struct slice text);
