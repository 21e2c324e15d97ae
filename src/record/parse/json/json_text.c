#include "record/parse/json/json_text.h"

#include <ctype.h>

#include "base/escape.h"
#include "base/utf8.h"
#include "record/number.h"

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400, REPLACEMENT = 0xfffd };

static inline bool is_word_byte(char byte)
{
    return decimal_is_digit(byte) || ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') ||
           byte == '.' || byte == '-' || byte == '+';
}

static bool is_literal(struct slice word)
{
    return slice_equals(word, SLICE("true")) || slice_equals(word, SLICE("false")) ||
           slice_equals(word, SLICE("null")) || number_is_json(word);
}

ALWAYS_INLINE bool take_word(struct slice *text, struct json_value *value)
{
    size_t digits = decimal_span(*text);
    size_t length = digits;
    while (length < text->length && is_word_byte(text->data[length]))
        length++;
    if (length == 0)
        return false;
    struct slice word = {text->data, length};
    bool is_json = (length == digits && word.data[0] != '0') || is_literal(word);
    *value = (struct json_value){word, is_json ? JSON_LITERAL : JSON_OTHER, true};
    *text = slice_after(*text, length);
    return true;
}

static inline bool starts_container(struct slice text)
{
    return text.length && (text.data[0] == '{' || text.data[0] == '[');
}

/* It only counts brackets, which needs no memory. */
static bool skip_deep_container(struct slice *text)
{
    struct json_value string;
    for (size_t depth = 0; text->length;) {
        char byte = text->data[0];
        if (byte == '"') {
            json_take_string(text, &string);
            continue;
        }
        depth += starts_container(*text);
        *text = slice_after(*text, 1);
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

static bool survey_string(struct slice *text, struct survey *survey)
{
    struct json_value string;
    if (!json_take_string(text, &string))
        return false;
    survey->token_bytes += string.is_plain ? string.text.length + 2 : 0;
    return true;
}

static bool survey_value(struct slice *text, int depth, struct survey *survey)
{
    json_skip_space(text);
    if (slice_starts_with(*text, SLICE("\"")))
        return survey_string(text, survey);
    if (!starts_container(*text)) {
        struct json_value word;
        if (!take_word(text, &word))
            return false;
        survey->token_bytes += word.kind == JSON_LITERAL ? word.text.length : 0;
        return true;
    }
    if (depth == JSON_MOST_DEPTH) {
        survey->is_too_deep = true;
        return skip_deep_container(text);
    }
    bool is_object = text->data[0] == '{';
    char closing = is_object ? '}' : ']';
    *text = slice_after(*text, 1);
    if (json_take_mark(text, closing)) {
        survey->token_bytes += 2;
        return true;
    }
    do {
        if (is_object && !(survey_string(text, survey) && json_take_mark(text, ':')))
            return false;
        if (!survey_value(text, depth + 1, survey))
            return false;
        survey->token_bytes += is_object ? 2 : 1; /* the colon, and the mark before the item */
    } while (json_take_mark(text, ','));
    survey->token_bytes++;
    return json_take_mark(text, closing);
}

static __attribute__((noinline)) bool take_container(struct slice *text, struct json_value *value)
{
    const char *start = text->data;
    struct survey survey = {0};
    if (!survey_value(text, 0, &survey))
        return false;
    struct slice all = slice_between(start, text->data);
    bool is_compact = survey.token_bytes == all.length &&
                      scan_for(SCAN_UNPRINTABLE, all, false, NULL) == all.length;
    *value = survey.is_too_deep ? (struct json_value){all, JSON_OTHER, true}
                                : (struct json_value){all, JSON_CONTAINER, is_compact};
    return true;
}

bool json_take_value(struct slice *text, struct json_value *value)
{
    json_skip_space(text);
    if (starts_container(*text))
        return take_container(text, value);
    return slice_starts_with(*text, SLICE("\"")) ? json_take_string(text, value)
                                                 : take_word(text, value);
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
    for (json_skip_space(&container); container.length; json_skip_space(&container)) {
        struct json_value token;
        if (!json_take_string(&container, &token) && !take_word(&container, &token)) {
            buffer_append(out, slice_head(container, 1));
            container = slice_after(container, container.length > 0);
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
    json_skip_space(&message);
    reading_take_text(&message, SLICE("@cee:"));
    json_skip_space(&message);
    struct slice rest = message;
    return reading_take(&rest, '{') && json_take_mark(&rest, '"') ? message : (struct slice){0};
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
