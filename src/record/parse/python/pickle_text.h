/* Writes one pickled value for people to read. */
#pragma once

#include "base/buffer.h"
#include "record/parse/python/pickle.h"
#include "record/record.h"

/* The value whose contents stand for this one: a set's list, say. Mostly the value itself. */
const struct pickle_value *pickle_text_unwrap(const struct pickle_value *value);

/* Gives text that lies in the pickle, or in `scratch` until that is used again. Dates, decimals and
 * UUIDs are written as usual; any other object or container is like "<shop.Order>". */
struct slice pickle_text(const struct pickle_value *value, struct buffer *scratch,
                         enum field_type *type);
