/* Adapts JSON to what PostgreSQL's jsonb accepts. */
#pragma once

#include "base/buffer.h"

/* Appends JSON from format_json_fields, which escapes no surrogates, changed where jsonb would
 * refuse it: \u0000 becomes the text \x00, and a number of over about 1,000 digits a string. */
void pg_jsonb_append(struct buffer *out, struct slice json);
