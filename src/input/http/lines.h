/* What the protocols whose bodies are text have in common. */
#pragma once

#include "input/http/push.h"
#include "record/parse/json/json_text.h"

/*
 * The labels of a run that has none. Trace ids are normalized only in a run that has a labels
 * object, even an empty one.
 */
#define LINES_NO_LABELS SLICE("{}")

/* Takes a line off the front of `text`, which is not empty, and gives it without its LF or CRLF. */
static inline struct slice lines_take(struct slice *text)
{
    const char *end = memchr(text->data, '\n', text->length);
    struct slice line = end ? slice_between(text->data, end) : *text;
    *text = slice_after(*text, line.length + (end != NULL));
    line.length -= line.length && line.data[line.length - 1] == '\r';
    return line;
}

/* Gives a JSON value as the line of one record: a string's text, or else the JSON on one line. It
 * may use `scratch`. */
struct slice lines_of_json(struct json_value value, struct buffer *scratch);
