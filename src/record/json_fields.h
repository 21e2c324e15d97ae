/* Reads a JSON object into fields. A reader belongs to one thread; a zeroed one is ready for use.
 */
#pragma once

#include "record/field_list.h"

enum { JSON_MOST_DEPTH = 32 };

struct json_reader {
    struct json_tokener *tokener;
};

void json_reader_free(struct json_reader *reader);

/* Adds a field for each member, in order, as field_writer.h describes; keys may repeat. Returns
 * false and adds none unless `text` is one object, within JSON_MOST_DEPTH and the limits of
 * json_screen.h. */
bool json_fields_parse(struct json_reader *reader, struct slice text, struct field_list *fields);
