/* Reads the tokens of JSON in place, with no tree and no allocation. Each json_take function takes
 * one thing at the cursor; after a failure, the cursor is where the reading stopped.
 *
 * All of RFC 8259 is read, and also the slips that hand-made log formats are prone to: any byte may
 * stand in a string, an unknown escape stands for itself, and a bare word such as NaN is text. */
#pragma once

#include "base/buffer.h"
#include "base/decimal.h"
#include "base/scan_inline.h"

/* What reads logpond's output, such as jq or a database, may refuse JSON that is much deeper. */
enum { JSON_MOST_DEPTH = 32 };

enum json_kind {
    JSON_STRING,
    JSON_LITERAL,   /* a number, true, false or null */
    JSON_CONTAINER, /* an array or an object */
    JSON_OTHER      /* a bare word, or a container past JSON_MOST_DEPTH or full of binary bytes */
};

struct json_value {
    struct slice text; /* as it was written, but a string has no quotes */
    enum json_kind kind;
    bool is_plain; /* whether it needs no json_unescape, or as a container no json_append_compact */
};

/* The text that is still to be read. A step moves one pointer, where a slice would change two
 * words. */
struct json_cursor {
    const char *at;
    const char *end;
};

static inline struct json_cursor json_cursor_of(struct slice text)
{
    return (struct json_cursor){text.data, slice_after(text, text.length).data};
}

static inline struct slice json_rest(struct json_cursor cursor)
{
    return slice_between(cursor.at, cursor.end);
}

ALWAYS_INLINE bool json_is_at(struct json_cursor cursor, char mark)
{
    return cursor.at != cursor.end && *cursor.at == mark;
}

ALWAYS_INLINE void json_skip_space(struct json_cursor *cursor)
{
    while (
        cursor->at != cursor->end && (unsigned char)*cursor->at <= ' ' &&
        (*cursor->at == ' ' || *cursor->at == '\n' || *cursor->at == '\t' || *cursor->at == '\r'))
        cursor->at++;
}

/* A mark such as a comma, after any white space. */
ALWAYS_INLINE bool json_take_mark(struct json_cursor *cursor, char mark)
{
    if (__builtin_expect(!json_is_at(*cursor, mark), 0)) {
        json_skip_space(cursor);
        if (!json_is_at(*cursor, mark))
            return false;
    }
    cursor->at++;
    return true;
}

/* The first quote or backslash, or `end`. Most are in the first block, which needs no loop. */
ALWAYS_INLINE const char *json_string_stop(const char *at, const char *end)
{
#ifdef __SSE2__
    if (__builtin_expect(end - at >= SCAN_BLOCK, 1)) {
        unsigned hits = scan_piece(SCAN_STRING_END, at, 0, SCAN_BLOCK, false, NULL);
        if (__builtin_expect(hits != 0, 1))
            return at + __builtin_ctz(hits);
        at += SCAN_BLOCK;
    }
#endif
    return at + scan_for(SCAN_STRING_END, slice_between(at, end), false, NULL);
}

/* A string, after any white space. */
ALWAYS_INLINE bool json_take_string(struct json_cursor *cursor, struct json_value *string)
{
    if (!json_take_mark(cursor, '"'))
        return false;
    const char *start = cursor->at;
    for (bool is_plain = true;; is_plain = false, cursor->at += 2) {
        cursor->at = json_string_stop(cursor->at, cursor->end);
        if (__builtin_expect(json_is_at(*cursor, '"'), 1)) {
            *string =
                (struct json_value){slice_between(start, cursor->at++), JSON_STRING, is_plain};
            return true;
        }
        if (cursor->end - cursor->at < 2) {
            cursor->at = cursor->end;
            return false;
        }
    }
}

static inline bool json_is_word_byte(char byte)
{
    return decimal_is_digit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte == '.' || byte == '-' || byte == '+';
}

/* Only for json_take_word. */
bool json_is_literal(struct slice word);

/* A literal or a bare word. The commonest, a whole number, needs no call. */
ALWAYS_INLINE bool json_take_word(struct json_cursor *cursor, struct json_value *value)
{
    const char *at = cursor->at;
    while (at != cursor->end && decimal_is_digit(*at))
        at++;
    const char *end_of_digits = at;
    while (at != cursor->end && json_is_word_byte(*at))
        at++;
    if (at == cursor->at)
        return false;
    struct slice word = slice_between(cursor->at, at);
    bool is_json = (at == end_of_digits && word.data[0] != '0') || json_is_literal(word);
    *value = (struct json_value){word, is_json ? JSON_LITERAL : JSON_OTHER, true};
    cursor->at = at;
    return true;
}

/* Any value, after any white space. Its time is in proportion to its length, however deep it is. */
bool json_take_value(struct json_cursor *cursor, struct json_value *value);

/* A key, its colon and its value. */
static inline bool json_take_member(struct json_cursor *cursor, struct json_value *key,
                                    struct json_value *value)
{
    return json_take_string(cursor, key) && json_take_mark(cursor, ':') &&
           json_take_value(cursor, value);
}

/* Appends the text with its escapes undone. Half a surrogate pair becomes U+FFFD. */
void json_unescape(struct buffer *out, struct slice text);

/* Appends a JSON_CONTAINER's text as strict JSON in valid UTF-8, with no space between tokens. */
void json_append_compact(struct buffer *out, struct slice container);

/* If a message starts like an object with a member, perhaps after "@cee:", gives that
 * object. Otherwise gives the empty slice. */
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
