#include "record/filter/glob.h"

#include "base/buffer.h"
#include "base/utf8.h"
#include "record/filter/words.h"

/* Stray bytes are numbered from here, above every character. */
enum { STRAY_BYTES = 0x110000, ASCII_CASE_BIT = 0x20 };

static bool starts_with(struct slice text, char byte)
{
    return text.length && text.data[0] == byte;
}

static uint32_t take_character(struct slice *text)
{
    uint32_t character = STRAY_BYTES + (unsigned char)text->data[0];
    size_t length = utf8_decode(*text, &character);
    *text = slice_after(*text, length ? length : 1);
    return character;
}

static void skip_escape(struct slice *pattern)
{
    if (pattern->length > 1 && pattern->data[0] == '\\' && strchr("*?[]\\\"'", pattern->data[1]))
        *pattern = slice_after(*pattern, 1);
}

static uint32_t take_literal(struct slice *pattern)
{
    skip_escape(pattern);
    return take_character(pattern);
}

static uint32_t other_case(uint32_t character)
{
    uint32_t lower = character | ASCII_CASE_BIT;
    return lower >= 'a' && lower <= 'z' ? character ^ ASCII_CASE_BIT : character;
}

enum set_result { SET_HOLDS, SET_LACKS, SET_UNCLOSED, SET_BACKWARDS, SET_NAMED_CLASS };

/* Takes the set that starts `pattern`, and looks in it for a character or for `twin`, its other
 * case. */
static enum set_result take_set(struct slice *pattern, uint32_t character, uint32_t twin)
{
    *pattern = slice_after(*pattern, 1);
    bool negated = starts_with(*pattern, '!') || starts_with(*pattern, '^');
    *pattern = slice_after(*pattern, negated);

    bool found = false;
    do {
        if (pattern->length == 0)
            return SET_UNCLOSED;
        if (slice_starts_with(*pattern, SLICE("[:")))
            return SET_NAMED_CLASS;
        uint32_t low = take_literal(pattern);
        uint32_t high = low;
        if (pattern->length > 1 && pattern->data[0] == '-' && pattern->data[1] != ']') {
            *pattern = slice_after(*pattern, 1);
            high = take_literal(pattern);
        }
        if (high < low)
            return SET_BACKWARDS;
        found |= (character >= low && character <= high) || (twin >= low && twin <= high);
    } while (!starts_with(*pattern, ']'));

    *pattern = slice_after(*pattern, 1);
    return found != negated ? SET_HOLDS : SET_LACKS;
}

bool glob_check(struct slice pattern, struct error *error)
{
    while (pattern.length) {
        if (!starts_with(pattern, '[')) {
            take_literal(&pattern);
            continue;
        }
        enum set_result result = take_set(&pattern, 0, 0);
        if (result == SET_UNCLOSED)
            return error_set(error, "a [ is never closed; add ], or write \\[ for a plain bracket");
        if (result == SET_BACKWARDS)
            return error_set(error, "a range in [...] runs backwards; put its lower end first, or "
                                    "write \\[ for a plain bracket");
        if (result == SET_NAMED_CLASS)
            return error_set(error, "globs have no [:classes:]; write a range such as [0-9]");
    }
    return true;
}

char *glob_literal(struct slice pattern)
{
    struct buffer literal = {0};
    while (pattern.length && !strchr("*?[", pattern.data[0])) {
        skip_escape(&pattern);
        buffer_append_byte(&literal, pattern.data[0]);
        pattern = slice_after(pattern, 1);
    }
    char *text = pattern.length ? NULL : slice_to_text(buffer_slice(&literal));
    buffer_free(&literal);
    return text;
}

/* Takes an item other than * from the pattern, and says whether it matches the character. */
static bool take_item(struct slice *pattern, uint32_t character, bool ignores_case)
{
    uint32_t twin = ignores_case ? other_case(character) : character;
    if (starts_with(*pattern, '['))
        return take_set(pattern, character, twin) == SET_HOLDS;
    if (starts_with(*pattern, '?')) {
        *pattern = slice_after(*pattern, 1);
        return true;
    }
    uint32_t literal = take_literal(pattern);
    return literal == character || literal == twin;
}

/* Skips to the next place where the first byte of `pattern` occurs, if that byte is a plain ASCII
 * one and case matters. */
static struct slice skip_to_candidate(struct slice pattern, struct slice text, bool ignores_case)
{
    unsigned char first = (unsigned char)pattern.data[0];
    if (ignores_case || first >= 0x80 || strchr("*?[\\", first))
        return text;
    const char *found = memchr(text.data, first, text.length);
    return slice_after(text, found ? (size_t)(found - text.data) : text.length);
}

/* Only the latest * is ever retried: whatever an earlier one could gain by taking more text, the
 * latest can take in its place. */
bool glob_matches(struct glob glob, struct slice text)
{
    struct slice pattern = glob.pattern;
    /* Most patterns start with plain text, in which most values soon differ. */
    while (pattern.length && text.length && words_is_alphanumeric(pattern.data[0])) {
        uint32_t byte = (unsigned char)text.data[0];
        uint32_t wanted = (unsigned char)pattern.data[0];
        if (byte != wanted && !(glob.ignores_case && other_case(byte) == wanted))
            return false;
        pattern = slice_after(pattern, 1);
        text = slice_after(text, 1);
    }
    struct slice after_star = {0};
    struct slice retry = {0};
    while (text.length) {
        if (starts_with(pattern, '*')) {
            after_star = slice_after(pattern, 1);
            if (after_star.length == 0)
                return true;
            retry = text;
        } else if (pattern.length &&
                   take_item(&pattern, take_character(&text), glob.ignores_case)) {
            continue;
        } else if (retry.length) {
            take_character(&retry);
        } else {
            return false;
        }
        pattern = after_star;
        text = retry = skip_to_candidate(pattern, retry, glob.ignores_case);
    }
    while (starts_with(pattern, '*'))
        pattern = slice_after(pattern, 1);
    return pattern.length == 0;
}
