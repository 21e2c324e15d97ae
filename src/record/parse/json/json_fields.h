/* Reads a JSON object into fields. */
#pragma once

#include "record/parse/field_list.h"

enum { JSON_MOST_DEPTH = 32 };

/* Adds a field for each member, in order, as field_writer.h describes; keys may repeat. Returns
 * false and adds none unless `text` is one object, within JSON_MOST_DEPTH and the limits of
 * json_screen.h. */
bool json_fields_parse(struct slice text, struct field_list *fields);
