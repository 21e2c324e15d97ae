#include "query/pattern/blanking.h"

#include "base/memory.h"
#include "record/parse/json/json_keys.h"

enum { LONGEST_READ = 2048, SHORTEST_HEX_ID = 8 };

enum byte_class {
    SPACE = 1,
    MARK = 2, /* parts words, and stays */
    VARIES = 4,
    HEX = 8,
    DOT = 16,
    SLASH = 32,
    COLON = 64,
    UNSPACED = 128 /* starts Chinese or Japanese, which put no space before a number */
};

#define TEN(first, class)                                                                          \
    [(first)] = (class), (class), (class), (class), (class), (class), (class), (class), (class),   \
    (class)
#define SIX(first, class) [(first)] = (class), (class), (class), (class), (class), (class)

static const uint8_t classes[256] = {
    [0] = SPACE,      [BLANK] = SPACE, ['\t'] = SPACE, ['\n'] = SPACE,      ['\r'] = SPACE,
    [' '] = SPACE,    ['"'] = MARK,    ['\''] = MARK,  ['('] = MARK,        [')'] = MARK,
    ['['] = MARK,     [']'] = MARK,    ['{'] = MARK,   ['}'] = MARK,        ['<'] = MARK,
    ['>'] = MARK,     [','] = MARK,    [';'] = MARK,   ['='] = MARK,        ['|'] = MARK,
    ['@'] = VARIES,   ['.'] = DOT,     ['/'] = SLASH,  ['\\'] = SLASH,      [':'] = COLON,
    TEN('0', VARIES), SIX('a', HEX),   SIX('A', HEX),  SIX(0xe3, UNSPACED), [0xe9] = UNSPACED,
};

static uint8_t class_of(char byte)
{
    return classes[(unsigned char)byte];
}

static size_t count_class(struct slice word, uint8_t class)
{
    size_t count = 0;
    for (size_t i = 0; i < word.length; i++)
        count += (class_of(word.data[i]) & class) != 0;
    return count;
}

static bool is_in_calendar(struct slice word)
{
    static const char names[] = "JanFebMarAprMayJunJulAugSepOctNovDecMonTueWedThuFriSatSun";
    if (word.length != 3 || word.data[0] > 'Z' || word.data[1] < 'a')
        return false;
    for (const char *name = names; *name; name += 3) {
        if (memcmp(name, word.data, 3) == 0)
            return true;
    }
    return false;
}

static bool ends_with(struct slice word, struct slice end)
{
    return word.length >= end.length &&
           slice_equals(slice_after(word, word.length - end.length), end);
}

bool blanking_names_exception(struct slice word)
{
    return ends_with(word, SLICE("Exception")) || ends_with(word, SLICE("Error"));
}

/* `seen` has the classes of the word's bytes, and of the stops and colons after it. */
static bool varies(struct slice word, unsigned seen)
{
    if (seen & VARIES)
        return true;
    if (seen & DOT && blanking_names_exception(word))
        return false;
    if (seen & SLASH && (class_of(word.data[0]) & SLASH || count_class(word, DOT | COLON) ||
                         count_class(word, SLASH) > 1))
        return true;
    /* Like mail.example.org, or an address of IPv6 that happens to have no digit. */
    if (seen & (DOT | COLON) && count_class(word, DOT | COLON) > 1 && count_class(word, DOT) != 1)
        return true;
    return is_in_calendar(word) ||
           (word.length >= SHORTEST_HEX_ID && class_of(word.data[0]) & HEX &&
            class_of(word.data[1]) & HEX && count_class(word, HEX) == word.length);
}

/* Takes a word off the front. The stops and colons that end it are not part of what varies. */
static void take_word(struct slice *text, struct buffer *out)
{
    const char *bytes = text->data;
    size_t most = text->length;
    size_t length = 0;
    unsigned seen = 0;
    if (class_of(bytes[0]) & UNSPACED) {
        while (length < most && (unsigned char)bytes[length] >= 0x80)
            length++;
    } else {
        for (; length < most && !(class_of(bytes[length]) & (SPACE | MARK | UNSPACED)); length++)
            seen |= class_of(bytes[length]);
    }
    size_t core = length;
    while (core && class_of(bytes[core - 1]) & (DOT | COLON))
        core--;
    struct slice word = slice_head(*text, length);
    *text = slice_after(*text, length);
    if (core && varies(slice_head(word, core), seen)) {
        buffer_append_byte(out, BLANK);
        /* The query of a URL has marks of its own. */
        bool has_query = seen & SLASH && memchr(word.data, '?', word.length);
        while (has_query && text->length && !(class_of(text->data[0]) & SPACE) &&
               text->data[0] != '"')
            *text = slice_after(*text, 1);
        word = slice_after(word, core);
    }
    buffer_append(out, word);
}

/* Whether a JSON key's value says what happened. Such a value is read like a message, and not
 * blanked whole. */
static bool is_telling(struct slice key)
{
    static const char *const keys[] = {"msg", "message", "event", "error", "err", "log", "body"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (key.length == strlen(keys[i]) && slice_is_keyword(key, keys[i]))
            return true;
    }
    return json_keys_is_level(key);
}

static size_t span_of_spaces(struct slice text)
{
    size_t count = 0;
    while (count < text.length && class_of(text.data[count]) & SPACE)
        count++;
    return count;
}

/* The length of the string, array or bare value that starts the text. */
static size_t span_of_json_value(struct slice text)
{
    size_t depth = 0;
    bool is_quoted = false;
    for (size_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        if (is_quoted && byte == '\\')
            i++;
        else if (byte == '"')
            is_quoted = !is_quoted;
        else if (!is_quoted && !depth && (byte == ',' || byte == '}' || byte == ' '))
            return i;
        else if (!is_quoted && (byte == '[' || (byte == ']' && depth)))
            depth = byte == '[' ? depth + 1 : depth - 1;
    }
    return text.length;
}

/* Blanks the JSON value after `key`, where `text` starts just past the key's closing quote. An
 * object is left for the caller to read member by member. */
static void take_json_value(struct slice key, struct slice *text, struct buffer *out)
{
    if (!slice_starts_with(*text, SLICE(":")))
        return;
    struct slice value = slice_after(*text, 1);
    value = slice_after(value, span_of_spaces(value));
    if (!value.length || value.data[0] == '{' || (value.data[0] == '"' && is_telling(key)))
        return;
    buffer_append(out, (struct slice){(const char[]){':', BLANK}, 2});
    *text = slice_after(value, span_of_json_value(value));
}

void blanking_append(struct slice message, struct buffer *out)
{
    struct slice text = slice_trim(slice_head(message, LONGEST_READ));
    const char *last_quote = NULL;
    bool is_in_json = false;
    while (text.length) {
        const char *at = text.data;
        if (class_of(*at) & SPACE) {
            buffer_append_byte(out, ' ');
            text = slice_after(text, span_of_spaces(text));
        } else if (class_of(*at) & MARK) {
            buffer_append_byte(out, *at);
            text = slice_after(text, 1);
            is_in_json |= *at == '{';
            if (*at == '"' && last_quote && is_in_json)
                take_json_value(slice_between(last_quote + 1, at), &text, out);
            last_quote = *at == '"' ? at : last_quote;
        } else {
            take_word(&text, out);
        }
    }
}

struct slice blanking_next_word(struct slice pattern, size_t *at)
{
    const uint8_t outside = SPACE | MARK | DOT | COLON;
    const char *bytes = pattern.data;
    size_t start = *at;
    while (start < pattern.length && bytes[start] != BLANK && class_of(bytes[start]) & outside)
        start++;
    size_t end = start + (start < pattern.length);
    while (end < pattern.length && bytes[start] != BLANK &&
           !(class_of(bytes[end]) & (SPACE | MARK)))
        end++;
    while (end > start + 1 && class_of(bytes[end - 1]) & outside)
        end--;
    *at = end;
    return slice_after(slice_head(pattern, end), start);
}

bool blanking_fits(struct slice key, struct slice pattern)
{
    size_t at = 0;
    for (size_t i = 0; i < pattern.length; i++) {
        size_t start = at;
        if (at == key.length ||
            (pattern.data[i] == BLANK ? blanking_next_word(key, &at).data != key.data + start
                                      : key.data[at++] != pattern.data[i]))
            return false;
    }
    return at == key.length;
}

void blanking_show(struct slice pattern, struct buffer *out)
{
    for (size_t i = 0; i < pattern.length; i++)
        buffer_append(out, pattern.data[i] == BLANK ? SLICE("<*>")
                                                    : (struct slice){pattern.data + i, 1});
}
