/* RFC 5424 structured data: [id name="value" ...][id ...] */
#pragma once

#include "record/parse/field_list.h"

/* Gives the length of the elements that `text` starts with, and adds a field "id.name" for each
 * parameter, or an empty field "id" for an element with none. Keys may repeat, and hold no "]".
 *
 * Gives 0 and adds nothing unless all are well formed, and a space or the end follows them. */
size_t structured_data_parse(struct slice text, struct field_list *fields);

/* Whether a message starts with elements that were left in it because the frame was cut, or an id
 * is too long. Other malformed ones are only text. */
bool structured_data_is_unread(struct slice message, bool is_cut);

/* Takes the first of one or more well-formed elements, with its brackets. */
struct slice structured_data_take_element(struct slice *elements);
