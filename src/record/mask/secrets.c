#include "record/mask/secrets.h"

#include <ctype.h>

struct mask *secrets_mask_for(const struct secrets *secrets, unsigned kinds)
{
    for (size_t i = 0; i < secrets->masks.count; i++) {
        if (secrets->masks.items[i].kinds & kinds)
            return &secrets->masks.items[i];
    }
    return NULL;
}

void secrets_mark(struct secrets *secrets, struct mask *mask, size_t start, size_t end,
                  enum secret_mark mark)
{
    struct slice text = secrets->text;
    if (secrets->marks.length == 0) {
        memset(buffer_reserve(&secrets->marks, text.length), UNMARKED, text.length);
        secrets->marks.length = text.length;
    }
    char *marks = secrets->marks.data;
    bool is_new = false;
    for (size_t at = start; at < end && at < text.length; at++) {
        is_new |= !marks[at] && text.data[at] != '*';
        if (marks[at] != MARKED)
            marks[at] = (char)mark;
    }
    if (is_new && mask && !secrets->is_trial)
        atomic_fetch_add_explicit(&mask->hidden, 1, memory_order_relaxed);
}

static bool is_hex(const struct secrets *secrets, size_t at, size_t count)
{
    while (count && isxdigit((unsigned char)secrets_byte(secrets, at++)))
        count--;
    return count == 0;
}

size_t secrets_string_end(struct slice text, size_t at, char quote, size_t escapes)
{
    size_t escaped = 2 * escapes + 1; /* the backslashes before a quote within the string */
    for (size_t backslashes = 0; at < text.length; at++) {
        /* With any other number than `escapes`, the string around this one has ended. */
        if (text.data[at] == quote && backslashes != escaped)
            return at - (backslashes < escapes ? backslashes : escapes);
        /* A run of `escaped` + 1 backslashes is one literal backslash, so the count restarts. */
        backslashes = text.data[at] == '\\' && backslashes < escaped ? backslashes + 1 : 0;
    }
    return text.length;
}

static bool has_mark(const struct secrets *secrets, size_t start, size_t end)
{
    while (start < end && !secrets->marks.data[start])
        start++;
    return start < end;
}

/* A number becomes a string of its length. One that is too short for the quotes becomes 0. */
static void paint_number(const struct secrets *secrets, size_t start, size_t end, size_t escapes)
{
    char *bytes = (char *)secrets->text.data + start;
    struct slice word = {bytes, end - start};
    if (!has_mark(secrets, start, end) || slice_equals(word, SLICE("null")) ||
        slice_equals(word, SLICE("true")) || slice_equals(word, SLICE("false")))
        return;
    if (word.length < 2 * (escapes + 1)) {
        memset(bytes, ' ', word.length);
        bytes[0] = '0';
        return;
    }
    memset(bytes, '*', word.length);
    memset(bytes, '\\', escapes);
    memset(bytes + word.length - 1 - escapes, '\\', escapes);
    bytes[escapes] = bytes[word.length - 1] = '"';
}

static void paint_text(const struct secrets *secrets, size_t at, size_t end, bool is_in_string);

/* Paints the strings and numbers of one value. Gives where that ends, or stops being JSON. */
static size_t paint_json(const struct secrets *secrets, size_t at, size_t end, size_t escapes)
{
    size_t depth = 0;
    do {
        size_t next = secrets_skip(secrets, at, "\\");
        if (next >= end || (next > at && escapes == 0))
            break;
        if (secrets_byte(secrets, next) == '"') {
            if (next - at != escapes)
                break;
            size_t close =
                secrets_string_end(slice_head(secrets->text, end), next + 1, '"', escapes);
            paint_text(secrets, next + 1, close, true);
            if (close == end || secrets_skip(secrets, close, "\\") != close + escapes)
                return close;
            at = close + escapes + 1;
        } else if (secrets_byte_in(secrets, next, next > at ? "nrt]" : "{}[],: \t\r\n")) {
            depth += secrets_byte_in(secrets, next, "{[");
            depth -= secrets_byte_in(secrets, next, "}]");
            at = next + 1;
        } else {
            for (next = at; next < end && (isalnum((unsigned char)secrets->text.data[next]) ||
                                           secrets_byte_in(secrets, next, "+-."));)
                next++;
            if (next == at)
                break;
            paint_number(secrets, at, next, escapes);
            at = next;
        }
    } while (depth && at < end);
    return at;
}

/* Whether an object or array starts here, and how its quotes are escaped. */
static bool starts_json(const struct secrets *secrets, size_t at, size_t end, size_t *escapes)
{
    enum { MOST_OPENINGS = 16 };
    if (!secrets_byte_in(secrets, at, "{["))
        return false;
    size_t first = at + 1;
    for (size_t openings = 0; openings < MOST_OPENINGS; openings++) {
        first = secrets_skip(secrets, first + secrets_byte_in(secrets, first, "{["), " \t\r\n");
        size_t next = secrets_skip(secrets, first, "\\");
        if (next > first && secrets_byte_in(secrets, next, "nrt"))
            first = next + 1;
    }
    size_t quote = secrets_skip(secrets, first, "\\");
    *escapes = quote - first;
    /* JSON within CSV has each quote doubled, and is painted as text. */
    bool is_doubled =
        secrets_byte(secrets, quote + 1) == '"' && secrets_is_key_byte(secrets, quote + 2);
    return quote < end && secrets_byte(secrets, quote) == '"' && !is_doubled;
}

/* An escape is painted whole or not at all. */
static size_t end_of_unit(const struct secrets *secrets, size_t at)
{
    size_t next = secrets_skip(secrets, at, "\\");
    if (next > at && secrets_byte(secrets, next) == 'u' && is_hex(secrets, next + 1, 4))
        return next + 5;
    return next == at || (next - at) % 2 || secrets_byte_in(secrets, next, "bfnrt/") ? next + 1
                                                                                     : next;
}

static void paint_text(const struct secrets *secrets, size_t at, size_t end, bool is_in_string)
{
    char *bytes = (char *)secrets->text.data;
    const char *marks = secrets->marks.data;
    while (at < end) {
        size_t escapes = 0;
        if (!(is_in_string && marks[at]) && starts_json(secrets, at, end, &escapes)) {
            at = paint_json(secrets, at, end, escapes);
            continue;
        }
        size_t next = end_of_unit(secrets, at);
        next = next < end ? next : end;
        bool is_kept = marks[at] == MARKED_BUT_QUOTES &&
                       (bytes[at] == '"' || (bytes[at] == ']' && at && bytes[at - 1] == '"'));
        if (!is_kept && has_mark(secrets, at, next))
            memset(bytes + at, '*', next - at);
        at = next;
    }
}

void secrets_paint(const struct secrets *secrets, bool is_json)
{
    size_t end = secrets->marks.length;
    if (end)
        paint_text(secrets, is_json ? paint_json(secrets, 0, end, 0) : 0, end, false);
}
