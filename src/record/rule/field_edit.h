/* Sets and removes fields. A field that is a member of JSON in the message, or a parameter of the
 * structured data, changes there too, so that no format still shows the old value. A removed one
 * also leaves the message's key=value pairs. */
#pragma once

#include "record/parse/field_list.h"

/* Starts zeroed, but for `list.lasting`, which gives the memory for all that is new. */
struct field_editor {
    struct field_list list;
    struct buffer text;
    struct buffer key;
};

void field_editor_free(struct field_editor *editor);

/* Both may write to the record's array of fields, and apply to a key's repeats as well. */

/* Borrows the field's bytes. */
void field_edit_set(struct field_editor *editor, struct record *record, struct field field);

/* Removing "a" also removes "a.b" and every other field below it. */
void field_edit_remove(struct field_editor *editor, struct record *record, struct slice key);
