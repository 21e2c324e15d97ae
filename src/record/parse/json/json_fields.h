/* Reads a JSON object into fields, in one pass. They borrow from the text wherever they can. */
#pragma once

#include "record/parse/field_list.h"

struct json_outcome {
    bool is_whole : 1;          /* the text was one object and nothing more */
    bool ends_in_cut_value : 1; /* the last field's value broke off, and is the rest of the text */
    bool skipped_members : 1;   /* the text has members that gave no field */
};

/* Adds a field for each member, in order, until the text ends or stops being JSON. Keys may repeat.
 * The members of a nested object get keys like "a.b". Other containers are compact JSON, or text
 * if they are JSON_OTHER. Time and memory are in proportion to the length of the text. */
struct json_outcome json_fields_parse(struct slice text, struct field_list *fields);
