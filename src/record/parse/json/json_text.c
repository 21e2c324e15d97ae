#include "record/parse/json/json_text.h"

#include <ctype.h>

#include "base/escape.h"
#include "base/scan.h"
#include "base/utf8.h"
#include "record/number.h"
#include "record/reading.h"

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400, REPLACEMENT = 0xfffd };

/* Each takes up to six bytes as JSON, so a container full of them stays text. */
enum { MOST_CONTROLS = 1024 };

bool json_is_literal(struct slice word)
{
    return slice_equals(word, SLICE("true")) || slice_equals(word, SLICE("false")) ||
           slice_equals(word, SLICE("null")) || number_is_json(word);
}

static inline bool starts_container(struct json_cursor cursor)
{
    return json_is_at(cursor, '{') || json_is_at(cursor, '[');
}

/* It only counts brackets, which needs no memory. */
static bool skip_deep_container(struct json_cursor *cursor)
{
    struct json_value string;
    for (size_t depth = 0; cursor->at != cursor->end;) {
        char byte = *cursor->at;
        if (byte == '"') {
            json_take_string(cursor, &string);
            continue;
        }
        depth += starts_container(*cursor);
        cursor->at++;
        if ((byte == '}' || byte == ']') && --depth == 0)
            return true;
    }
    return false;
}

/* What is learnt on the way through a container. */
struct survey {
    size_t token_bytes; /* of the tokens that are strict and have no escape */
    bool is_too_deep;
};

static bool survey_string(struct json_cursor *cursor, struct survey *survey)
{
    struct json_value string;
    if (!json_take_string(cursor, &string))
        return false;
    survey->token_bytes += string.is_plain ? string.text.length + 2 : 0;
    return true;
}

static bool survey_value(struct json_cursor *cursor, int depth, struct survey *survey)
{
    json_skip_space(cursor);
    if (json_is_at(*cursor, '"'))
        return survey_string(cursor, survey);
    if (!starts_container(*cursor)) {
        struct json_value word;
        if (!json_take_word(cursor, &word))
            return false;
        survey->token_bytes += word.kind == JSON_LITERAL ? word.text.length : 0;
        return true;
    }
    if (depth == JSON_MOST_DEPTH) {
        survey->is_too_deep = true;
        return skip_deep_container(cursor);
    }
    bool is_object = *cursor->at == '{';
    char closing = is_object ? '}' : ']';
    cursor->at++;
    if (json_take_mark(cursor, closing)) {
        survey->token_bytes += 2;
        return true;
    }
    do {
        if (is_object && !(survey_string(cursor, survey) && json_take_mark(cursor, ':')))
            return false;
        if (!survey_value(cursor, depth + 1, survey))
            return false;
        survey->token_bytes += is_object ? 2 : 1; /* the colon, and the mark before the item */
    } while (json_take_mark(cursor, ','));
    survey->token_bytes++;
    return json_take_mark(cursor, closing);
}

/* Counts the control characters that are not white space. A byte that is not UTF-8 is taken for
 * one. */
static size_t count_controls(struct slice text, bool *has_controls)
{
    size_t count = 0;
    *has_controls = false;
    while ((text = slice_after(text, scan_unprintable(text))).length) {
        uint32_t character = 0;
        size_t length = utf8_decode(text, &character);
        *has_controls |= utf8_is_control(character);
        count += utf8_is_control(character) && character != '\n' && character != '\t' &&
                 character != '\r';
        text = slice_after(text, length ? length : 1);
    }
    return count;
}

static __attribute__((noinline)) bool take_container(struct json_cursor *cursor,
                                                     struct json_value *value)
{
    const char *start = cursor->at;
    struct survey survey = {0};
    if (!survey_value(cursor, 0, &survey))
        return false;
    struct slice all = slice_between(start, cursor->at);
    bool has_controls;
    size_t controls = count_controls(all, &has_controls);
    if (survey.is_too_deep || controls > MOST_CONTROLS)
        *value = (struct json_value){all, JSON_OTHER, true};
    else
        *value = (struct json_value){all, JSON_CONTAINER,
                                     survey.token_bytes == all.length && !has_controls};
    return true;
}

bool json_take_value(struct json_cursor *cursor, struct json_value *value)
{
    json_skip_space(cursor);
    if (starts_container(*cursor))
        return take_container(cursor, value);
    return json_is_at(*cursor, '"') ? json_take_string(cursor, value)
                                    : json_take_word(cursor, value);
}

/* \uXXXX */
static bool take_unit(struct slice *text, uint32_t *unit)
{
    struct slice rest = *text;
    if (!reading_take_text(&rest, SLICE("\\u")) || rest.length < 4)
        return false;
    *unit = 0;
    for (size_t i = 0; i < 4; i++) {
        char digit = rest.data[i];
        if (!isxdigit((unsigned char)digit))
            return false;
        *unit = *unit << 4 | (uint32_t)(digit <= '9' ? digit - '0' : (digit | 0x20) - 'a' + 10);
    }
    *text = slice_after(rest, 4);
    return true;
}

/* Gives the character that the escape at the front stands for. */
static uint32_t take_escape(struct slice *text)
{
    static const char meanings[256] = {['"'] = '"',  ['\\'] = '\\', ['/'] = '/',  ['b'] = '\b',
                                       ['f'] = '\f', ['n'] = '\n',  ['r'] = '\r', ['t'] = '\t'};
    uint32_t unit = text->length > 1 ? (uint32_t)meanings[(unsigned char)text->data[1]] : 0;
    if (unit) {
        *text = slice_after(*text, 2);
        return unit;
    }
    if (!take_unit(text, &unit)) {
        *text = slice_after(*text, 1);
        return '\\';
    }
    uint32_t high = unit - HIGH_SURROGATE;
    if (high >= 2 * SURROGATES)
        return unit;
    struct slice rest = *text;
    if (high >= SURROGATES || !take_unit(&rest, &unit) || unit - LOW_SURROGATE >= SURROGATES)
        return REPLACEMENT;
    *text = rest;
    return 0x10000 + high * SURROGATES + (unit - LOW_SURROGATE);
}

void json_unescape(struct buffer *out, struct slice text)
{
    while (text.length) {
        size_t plain = scan_for(SCAN_STRING_END, text, true, buffer_reserve(out, text.length));
        out->length += plain;
        text = slice_after(text, plain);
        if (text.length == 0)
            return;
        uint32_t character = reading_take(&text, '"') ? '"' : take_escape(&text);
        if (character < 0x80)
            buffer_append_byte(out, (char)character);
        else
            utf8_append(out, character);
    }
}

void json_append_compact(struct buffer *out, struct slice container)
{
    struct buffer unescaped = {0};
    struct json_cursor cursor = json_cursor_of(container);
    while (cursor.at != cursor.end) {
        struct json_value token;
        if (!json_take_string(&cursor, &token) && !json_take_word(&cursor, &token)) {
            buffer_append_byte(out, *cursor.at++);
        } else if (token.kind == JSON_LITERAL) {
            buffer_append(out, token.text);
        } else {
            unescaped.length = 0;
            if (!token.is_plain)
                json_unescape(&unescaped, token.text);
            buffer_append_byte(out, '"');
            escape_json(out, token.is_plain ? token.text : buffer_slice(&unescaped));
            buffer_append_byte(out, '"');
        }
    }
    buffer_free(&unescaped);
}

struct slice json_find_object(struct slice message)
{
    if (slice_starts_with(message, SLICE("{\"")))
        return message;
    reading_take_bom(&message);
    message = slice_trim(message);
    reading_take_text(&message, SLICE("@cee:"));
    struct json_cursor cursor = json_cursor_of(message);
    return json_take_mark(&cursor, '{') && json_take_mark(&cursor, '"') ? message
                                                                        : (struct slice){0};
}

struct slice json_readable(struct slice message, struct buffer *scratch)
{
    if (!json_may_be_object(message) || json_find_object(message).length == 0 ||
        !memchr(message.data, '\\', message.length))
        return message;
    buffer_clear(scratch);
    json_unescape(scratch, message);
    return buffer_slice(scratch);
}
