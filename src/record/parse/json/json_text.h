/* Reads the tokens of JSON in place, with no tree and no allocation. Each json_take function takes
 * one thing from the front of `text`; after a failure, `text` starts where the reading stopped.
 *
 * All of RFC 8259 is read, and also the slips that hand-made log formats are prone to: any byte may
 * stand in a string, an unknown escape stands for itself, and a bare word such as NaN is text. */
#pragma once

#include "base/buffer.h"
#include "base/scan_inline.h"
#include "record/reading.h"

/* What reads logpond's output, such as jq or a database, may refuse JSON that is much deeper. */
enum { JSON_MOST_DEPTH = 32 };

enum json_kind {
    JSON_STRING,
    JSON_LITERAL,   /* a number, true, false or null */
    JSON_CONTAINER, /* an array or an object */
    JSON_OTHER      /* a bare word, or a container past JSON_MOST_DEPTH */
};

struct json_value {
    struct slice text; /* as it was written, but a string has no quotes */
    enum json_kind kind;
    bool is_plain; /* whether it needs no json_unescape, or as a container no json_append_compact */
};

ALWAYS_INLINE void json_skip_space(struct slice *text)
{
    while (text->length && (unsigned char)text->data[0] <= ' ' &&
           (text->data[0] == ' ' || text->data[0] == '\n' || text->data[0] == '\t' ||
            text->data[0] == '\r'))
        *text = slice_after(*text, 1);
}

/* A mark such as a comma, after any white space. */
ALWAYS_INLINE bool json_take_mark(struct slice *text, char mark)
{
    if (__builtin_expect(reading_take(text, mark), 1))
        return true;
    json_skip_space(text);
    return reading_take(text, mark);
}

/* A string, after any white space. */
ALWAYS_INLINE bool json_take_string(struct slice *text, struct json_value *string)
{
    if (!json_take_mark(text, '"'))
        return false;
    const char *start = text->data;
    const char *end = start + text->length;
    const char *at = start;
    for (bool is_plain = true;; is_plain = false, at += 2) {
        at += scan_for(SCAN_STRING_END, slice_between(at, end), false, NULL);
        if (at < end && *at == '"') {
            *string = (struct json_value){slice_between(start, at), JSON_STRING, is_plain};
            *text = slice_between(at + 1, end);
            return true;
        }
        if (end - at < 2) {
            *text = slice_between(end, end);
            return false;
        }
    }
}

/* Any value, after any white space. Its time is in proportion to its length, however deep it is. */
bool json_take_value(struct slice *text, struct json_value *value);

/* Appends the text with its escapes undone. Half a surrogate pair becomes U+FFFD. */
void json_unescape(struct buffer *out, struct slice text);

/* Appends a JSON_CONTAINER's text as strict JSON in valid UTF-8, with no space between tokens. */
void json_append_compact(struct buffer *out, struct slice container);

/* If a message starts like an object with a member, perhaps after "@cee:", gives it from the brace
 * on. Otherwise gives the empty slice. */
struct slice json_find_object(struct slice message);

/* A quick test, which spares most messages that call. */
static inline bool json_may_be_object(struct slice message)
{
    return message.length && (message.data[0] == '{' || message.data[0] == '@' ||
                              (signed char)message.data[0] <= ' ');
}

/* A message as a person would read it: for an object with escapes, a copy in `scratch` that has
 * them undone. So "one\ntwo" has the word "two", and not "ntwo". */
struct slice json_readable(struct slice message, struct buffer *scratch);
