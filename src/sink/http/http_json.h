/* Steps through the objects and arrays of JSON that is in memory. */
#pragma once

#include "record/parse/json/json_text.h"

/* Takes what comes before an object's next value: a brace or a comma, the key and the colon. At the
 * object's end it takes the brace, and fails. */
static inline bool http_json_next_key(struct json_cursor *cursor, struct slice *key)
{
    struct json_value string;
    if ((json_take_mark(cursor, ',') || json_take_mark(cursor, '{')) &&
        json_take_string(cursor, &string) && json_take_mark(cursor, ':')) {
        *key = string.text;
        return true;
    }
    json_take_mark(cursor, '}');
    return false;
}

/* Likewise before an array's next element. */
static inline bool http_json_next_element(struct json_cursor *cursor)
{
    bool goes_on = json_take_mark(cursor, ',') || json_take_mark(cursor, '[');
    return !json_take_mark(cursor, ']') && goes_on;
}

/* Moves from the start of an object to the value of this member. */
static inline bool http_json_seek(struct json_cursor *cursor, struct slice name)
{
    struct json_value value;
    for (struct slice key; http_json_next_key(cursor, &key);) {
        if (slice_equals(key, name))
            return true;
        if (!json_take_value(cursor, &value))
            break;
    }
    return false;
}

/* The text of an object's member, or the empty slice. */
static inline struct slice http_json_member(struct slice object, struct slice name)
{
    struct json_cursor cursor = json_cursor_of(object);
    struct json_value value;
    bool found = http_json_seek(&cursor, name) && json_take_value(&cursor, &value);
    return found ? value.text : SLICE("");
}
