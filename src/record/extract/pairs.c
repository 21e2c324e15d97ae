#include "record/extract/pairs.h"

#include <sys/param.h>

#include "base/memory.h"
#include "base/scan_inline.h"
#include "record/extract/extractor.h"
#include "record/parse/json/json_text.h"
#include "record/parse/syslog/header_word.h"
#include "record/reading.h"

static inline bool starts_key(char byte)
{
    return ((byte | 0x20) >= 'a' && (byte | 0x20) <= 'z') || byte == '_' || byte == '@' ||
           (unsigned char)byte >= 0x80;
}

enum { IN_KEY = 1, BREAKS_VALUE };

static const uint8_t roles[256] = {[0 ... ' '] = BREAKS_VALUE,
                                   ['('] = BREAKS_VALUE,
                                   [')'] = BREAKS_VALUE,
                                   ['['] = BREAKS_VALUE,
                                   [']'] = BREAKS_VALUE,
                                   ['='] = BREAKS_VALUE,
                                   ['-'] = IN_KEY,
                                   ['.'] = IN_KEY,
                                   ['_'] = IN_KEY,
                                   ['@'] = IN_KEY,
                                   ['0' ... '9'] = IN_KEY,
                                   ['A' ... 'Z'] = IN_KEY,
                                   ['a' ... 'z'] = IN_KEY,
                                   [0x80 ... 0xff] = IN_KEY};

static inline bool is_key_byte(char byte)
{
    return roles[(unsigned char)byte] == IN_KEY;
}

/* The start of the run of a key's bytes that ends at `end`. */
static inline const char *run_before(const char *start, const char *end)
{
    while (end != start && is_key_byte(end[-1]))
        end--;
    return end;
}

/* Takes all up to the next "key=", and gives the key, or the empty slice at the end. */
static struct slice seek_key(struct slice *text)
{
    const char *sign;
    while (text->length && (sign = scan_near(*text, '='))) {
        const char *key = run_before(text->data, sign);
        bool is_in_url = key != text->data && (key[-1] == '?' || key[-1] == '&' || key[-1] == '/');
        while (key != sign && (*key == '-' || *key == '.'))
            key++;
        *text = slice_after(*text, (size_t)(sign + 1 - text->data));
        if (key != sign && starts_key(*key) && !is_in_url && !reading_take(text, '='))
            return slice_between(key, sign);
    }
    return (struct slice){0};
}

/* Like seek_key, but faster when the pair comes next, as it usually does. */
ALWAYS_INLINE struct slice take_key(struct slice *text)
{
    const char *end = text->data + text->length;
    const char *key = text->data + (text->length && text->data[0] == ' ');
    const char *sign = key;
    while (sign != end && is_key_byte(*sign))
        sign++;
    if (end - sign < 2 || sign[0] != '=' || sign[1] == '=' || !starts_key(*key))
        return seek_key(text);
    *text = slice_between(sign + 1, end);
    return slice_between(key, sign);
}

/* A value whose quote is never closed, as in a cut message, is all the rest. */
static void take_quoted(struct slice *text, struct slice key, struct findings *findings)
{
    bool has_escapes = false;
    size_t end = 1;
    for (; end < text->length && text->data[end] != text->data[0]; end++) {
        if (text->data[end] == '\\' && end + 1 < text->length) {
            has_escapes = true;
            end++;
        }
    }
    struct slice value = {text->data + 1, end - 1};
    *text = slice_after(*text, end + (end < text->length));
    if (findings->is_verbatim) {
        value = slice_between(value.data - 1, text->data);
    } else if (has_escapes && findings_wants(findings, key)) {
        findings->list.draft.length = 0;
        json_unescape(&findings->list.draft, value);
        value = field_list_copy(&findings->list, buffer_slice(&findings->list.draft));
    }
    findings_add_text(findings, key, value);
}

/* Takes an unquoted value, which ends at a space or at a bracket that it did not open, as in
 * "(uid=0)". */
static struct slice take_bare(struct slice *text)
{
    size_t end = 0;
    while (end < text->length && roles[(unsigned char)text->data[end]] != BREAKS_VALUE)
        end++;
    bool has_sign = false;
    for (size_t depth = 0; end < text->length; end++) {
        char byte = text->data[end];
        if ((unsigned char)byte <= ' ' || ((byte == ')' || byte == ']') && depth-- == 0))
            break;
        depth += byte == '(' || byte == '[';
        if (byte != '=' || has_sign)
            continue;
        /* "a=1,b=2" is two pairs, and "dn=cn=ann,dc=org" is one. */
        has_sign = true;
        const char *key = run_before(text->data, text->data + end);
        if (depth == 0 && key != text->data && starts_key(*key) &&
            (key[-1] == ',' || key[-1] == ';')) {
            end = (size_t)(key - text->data);
            break;
        }
    }
    struct slice value = slice_head(*text, end);
    *text = slice_after(*text, end);
    value.length -= end && (value.data[end - 1] == ',' || value.data[end - 1] == ';');
    return value;
}

/* Like take_key, but skips JSON objects, in which an = is part of some member's value. `object` is
 * the text from the next such object on. */
static inline struct slice take_key_outside(struct slice *text, struct slice *object)
{
    for (;;) {
        if (object->length && object->data < text->data)
            *object = extractor_find_object(*text);
        struct slice key = take_key(text);
        if (key.length == 0 || object->length == 0 || key.data < object->data)
            return key;
        struct json_cursor cursor = json_cursor_of(*object);
        json_take_value(&cursor, &(struct json_value){0});
        *text = slice_between(MAX(cursor.at, object->data + 1), cursor.end);
    }
}

#ifdef __SSE2__
/* The bytes of the block at `at` that are from `low` to `high`, once `bits` are set in them. */
ALWAYS_INLINE unsigned in_range(const char *at, char bits, char low, char high)
{
    __m128i block;
    memcpy(&block, at, sizeof block);
    return (unsigned)_mm_movemask_epi8(
        header_word_is_between(block | _mm_set1_epi8(bits), low, high));
}

/* Takes pairs for as long as they are of the commonest kind, with no loop over their bytes: a
 * space, a short key of letters, and a short value of letters, digits and "-./:" before another
 * space. */
ALWAYS_INLINE void take_simple_pairs(struct slice *text, struct findings *findings)
{
    const char *at = text->data;
    const char *end = at + text->length;
    while (end - at > 2 * SCAN_BLOCK + 2 && *at == ' ') {
        struct slice key = {at + 1, (size_t)__builtin_ctz(~in_range(at + 1, 0x20, 'a', 'z'))};
        const char *start = key.data + key.length + 1;
        unsigned plain = in_range(start, 0x20, 'a', 'z') | in_range(start, 0, '-', ':');
        struct slice value = {start, (size_t)__builtin_ctz(~plain)};
        if (key.length == 0 || start[-1] != '=' || start[value.length] != ' ')
            break;
        findings_add(findings, key, value);
        at = start + value.length;
    }
    *text = slice_between(at, end);
}
#else
#define take_simple_pairs(text, findings)
#endif

static bool extract_plain(struct slice text, struct findings *findings)
{
    bool found = false;
    struct slice object = extractor_find_object(text);
    for (struct slice key; (key = take_key_outside(&text, &object)).length; found = true) {
        if (text.length && (text.data[0] == '"' || text.data[0] == '\''))
            take_quoted(&text, key, findings);
        else
            findings_add(findings, key, take_bare(&text));
        take_simple_pairs(&text, findings);
    }
    return found;
}

static void add_cef(struct findings *findings, struct slice key, struct slice value)
{
    if (value.length && !findings->is_verbatim && findings_wants(findings, key) &&
        memchr(value.data, '\\', value.length)) {
        char *plain = field_list_scratch(&findings->list, value.length);
        size_t length = 0;
        for (size_t i = 0; i < value.length; i++) {
            static const char meanings[256] = {
                ['\\'] = '\\', ['='] = '=', ['|'] = '|', ['n'] = '\n', ['r'] = '\r'};
            bool escapes = value.data[i] == '\\' && i + 1 < value.length &&
                           meanings[(unsigned char)value.data[i + 1]];
            plain[length++] =
                *(escapes ? &meanings[(unsigned char)value.data[++i]] : &value.data[i]);
        }
        value = (struct slice){plain, length};
    }
    findings_add(findings, key, value);
}

/* A value may hold spaces, and so runs up to the next key. A key follows a space. */
static void extract_cef_extension(struct slice text, struct findings *findings)
{
    struct slice key = {0};
    const char *value = text.data;
    for (struct slice rest = text, next; (next = take_key(&rest)).length;) {
        if (next.data != text.data && next.data[-1] != ' ')
            continue;
        if (key.length)
            add_cef(findings, key, slice_trim(slice_between(value, next.data)));
        key = next;
        value = rest.data;
    }
    if (key.length)
        add_cef(findings, key, slice_trim(slice_between(value, text.data + text.length)));
}

/* Takes what follows "CEF:", which is "0|vendor|product|version|id|name|severity|extension". */
static bool extract_cef(struct slice text, struct findings *findings)
{
    static const char *const keys[] = {"cef.vendor", "cef.product", "cef.version",
                                       "cef.id",     "cef.name",    "cef.severity"};
    reading_take_blanks(&text);
    if (!reading_take_number(&text, 1, &(int){0}) || !reading_take(&text, '|'))
        return false;
    for (size_t i = 0; i < COUNT_OF(keys) && text.length; i++) {
        size_t end = 0;
        while (end < text.length && text.data[end] != '|')
            end += text.data[end] == '\\' && end + 1 < text.length ? 2 : 1;
        add_cef(findings, slice_from_text(keys[i]), slice_head(text, end));
        text = slice_after(text, end + (end < text.length));
    }
    extract_cef_extension(text, findings);
    return true;
}

bool pairs_extract(struct slice text, struct findings *findings)
{
    /* After the first =, "CEF:" would be a part of some pair's value. */
    const char *sign = memchr(text.data, '=', text.length);
    const char *bar = memchr(text.data, '|', sign ? (size_t)(sign - text.data) : text.length);
    const char *cef = bar ? memmem(text.data, (size_t)(bar - text.data), "CEF:", 4) : NULL;
    if (cef && extract_cef(slice_after(text, (size_t)(cef + 4 - text.data)), findings))
        return true;
    return extract_plain(text, findings);
}

static bool is_text_key(struct slice key)
{
    return slice_is_keyword(key, "msg") || slice_is_keyword(key, "message");
}

const struct field *pairs_find_member(const struct record *record)
{
    for (size_t i = 0; i < record->field_count; i++) {
        const struct field *field = &record->fields[i];
        if (field->type == FIELD_TEXT && field->value.length && is_text_key(field->key) &&
            json_find_object(record->message).length)
            return field;
    }
    return NULL;
}

bool pairs_extract_from_record(const struct record *record, struct findings *findings)
{
    const struct field *member = pairs_find_member(record);
    if (!member)
        return pairs_extract(record->message, findings);
    bool found = pairs_extract(member->value, findings);
    /* Drop pairs named msg or message, which would replace that member or be mistaken for it. */
    struct field_list *list = &findings->list;
    size_t count = list->count;
    list->count = 0;
    for (size_t i = 0; i < count; i++) {
        if (!is_text_key(list->fields[i].key))
            list->fields[list->count++] = list->fields[i];
    }
    return found;
}
