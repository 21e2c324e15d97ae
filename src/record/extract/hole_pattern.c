#include "record/extract/hole_pattern.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/scan.h"
#include "record/reading.h"

enum { MOST_HOLES = 64, CASE_BIT = 0x20 };

struct hole {
    struct slice key;   /* empty for {_} */
    struct slice after; /* the text that follows, in lower case; only the last may be empty */
    bool takes_all;
};

struct hole_pattern {
    struct slice before; /* the text before the first hole, in lower case */
    struct hole holes[MOST_HOLES];
    size_t hole_count;
    struct slice keys[MOST_HOLES];
    size_t key_count;
    char bytes[]; /* of the texts and the keys */
};

static inline char lower(char byte)
{
    return (char)(byte >= 'A' && byte <= 'Z' ? byte | CASE_BIT : byte);
}

static inline bool is_word_byte(char byte)
{
    return (lower(byte) >= 'a' && lower(byte) <= 'z') || decimal_is_digit(byte) || byte == '_';
}

static bool is_name(struct slice name)
{
    for (size_t i = 0; i < name.length; i++) {
        char byte = name.data[i];
        if (!is_word_byte(byte) && byte != '.' && byte != '-' && (unsigned char)byte < 0x80)
            return false;
    }
    return name.length && !decimal_is_digit(name.data[0]);
}

/* Takes all up to the next hole, or to a brace that is out of place. */
static struct slice take_text(struct slice *rest, char **out)
{
    char *start = *out;
    while (rest->length) {
        char byte = rest->data[0];
        bool has_next = rest->length > 1;
        bool is_brace = byte == '{' || byte == '}';
        bool escapes = has_next && (is_brace ? rest->data[1] == byte
                                             : byte == '\\' && strchr("\"'\\{}", rest->data[1]));
        if (is_brace && !escapes)
            break;
        *(*out)++ = lower(rest->data[escapes]);
        *rest = slice_after(*rest, 1U + escapes);
    }
    return slice_between(start, *out);
}

static bool take_hole(struct hole_pattern *pattern, struct slice *rest, char **out,
                      struct error *error)
{
    if (rest->data[0] == '}')
        return error_set(error, "this } closes no hole; write }} for a plain brace");
    const char *closing = memchr(rest->data, '}', rest->length);
    if (!closing)
        return error_set(error, "this hole is never closed; add }, or write {{ for a plain brace");
    if (pattern->hole_count == MOST_HOLES)
        return error_set(error, "a pattern has at most %d holes; split it in two", MOST_HOLES);
    if (pattern->hole_count && pattern->holes[pattern->hole_count - 1].after.length == 0)
        return error_set(error, "two holes touch; put the text that parts them in between");

    struct slice name = slice_trim(slice_between(rest->data + 1, closing));
    struct hole hole = {.takes_all =
                            name.length > 3 &&
                            slice_equals(slice_after(name, name.length - 3), SLICE("..."))};
    name.length -= hole.takes_all ? 3 : 0;
    reading_take_text(&name, SLICE("fields."));
    if (!is_name(name))
        return error_set(error, "a hole needs a name of letters, digits and _; write one like "
                                "{user}, {_} to skip some text, or {{ for a plain brace");
    for (size_t i = 0; i < pattern->key_count; i++) {
        if (slice_equals(pattern->keys[i], name))
            return error_set(error, "two holes are named %.*s; rename one, or write {_} to skip it",
                             SLICE_PRINTF(name));
    }
    if (!slice_equals(name, SLICE("_"))) {
        hole.key = pattern->keys[pattern->key_count++] = (struct slice){*out, name.length};
        *out = short_slice_copy(name, *out);
    }
    *rest = slice_after(*rest, (size_t)(closing + 1 - rest->data));
    hole.after = take_text(rest, out);
    pattern->holes[pattern->hole_count++] = hole;
    return true;
}

struct hole_pattern *hole_pattern_parse(struct slice text, size_t *offset, struct error *error)
{
    struct hole_pattern *pattern = memory_zeroed(sizeof *pattern + text.length);
    char *out = pattern->bytes;
    struct slice rest = text;
    pattern->before = take_text(&rest, &out);
    bool sound = true;
    while (sound && rest.length)
        sound = take_hole(pattern, &rest, &out, error);
    if (sound && pattern->key_count)
        return pattern;
    *offset = sound ? 0 : text.length - rest.length;
    if (sound)
        error_set(error, "this pattern names no field; put a name in braces where the value is, "
                         "as in \"from {ip} port\", or ~ before a regular expression");
    free(pattern);
    return NULL;
}

void hole_pattern_free(struct hole_pattern *pattern)
{
    free(pattern);
}

const struct slice *hole_pattern_keys(const struct hole_pattern *pattern, size_t *count)
{
    *count = pattern->key_count;
    return pattern->keys;
}

static inline bool is_at(const char *at, struct slice text)
{
    for (size_t i = 0; i < text.length; i++) {
        if (at[i] != text.data[i] && lower(at[i]) != text.data[i])
            return false;
    }
    return true;
}

/* The first place of the text in the message, at `from` or later, or NULL. */
static const char *find(struct slice message, const char *from, struct slice text)
{
    const char *end = message.data + message.length;
    while ((from += scan_caseless(slice_between(from, end), text)) != end && !is_at(from, text))
        from++;
    return from != end ? from : NULL;
}

/* A pattern does not start within a word, so that "id={id}" passes over "pid=7". */
static const char *find_start(struct slice message, struct slice text)
{
    const char *at = find(message, message.data, text);
    while (at && at != message.data && is_word_byte(at[-1]) && is_word_byte(*at))
        at = find(message, at + 1, text);
    return at;
}

static inline bool is_space(char byte)
{
    return (unsigned char)byte <= ' ';
}

static struct slice last_word(struct slice text)
{
    size_t start = text.length;
    while (start && !is_space(text.data[start - 1]))
        start--;
    return slice_after(text, start);
}

/* Returns the quoted string that starts the text, or else the first word without a closing , ; : or
 * full stop. */
static struct slice first_word(struct slice text)
{
    for (size_t i = 1; i < text.length && text.data[0] == '"'; i += text.data[i] == '\\' ? 2 : 1) {
        if (text.data[i] == '"')
            return (struct slice){text.data + 1, i - 1};
    }
    size_t end = 0;
    while (end < text.length && !is_space(text.data[end]))
        end++;
    /* A doubled mark belongs to the word, as in fe80:: */
    if (end > 1 && strchr(",;:.", text.data[end - 1]) && text.data[end - 2] != text.data[end - 1])
        end--;
    return slice_head(text, end);
}

bool hole_pattern_match(const struct hole_pattern *pattern, struct slice message,
                        struct findings *findings)
{
    const char *at = pattern->before.length ? find_start(message, pattern->before) : message.data;
    if (!at)
        return false;
    at += pattern->before.length;
    const char *end = message.data + message.length;
    for (size_t i = 0; i < pattern->hole_count; i++) {
        const struct hole *hole = &pattern->holes[i];
        const char *next = hole->after.length ? find(message, at, hole->after) : end;
        if (!next)
            return false;
        struct slice value = slice_between(at, next);
        if (!hole->takes_all && hole->after.length == 0)
            value = first_word(value);
        else if (!hole->takes_all && i == 0 && pattern->before.length == 0)
            value = last_word(value);
        if (hole->key.length)
            findings_add(findings, hole->key, value);
        at = next + hole->after.length;
    }
    return true;
}
