#include "record/mask/credentials.h"

#include <ctype.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "record/mask/characters.h"
#include "record/mask/credential_keys.h"
#include "record/mask/key_value.h"
#include "record/mask/yaml.h"

enum {
    LONGEST_LABEL = 32, /* of a key in PEM */
    LONGEST_USER_INFO = 2048,
    LONGEST_SCHEME = 20,
    MOST_OVERLAPS = 8,
    SHORTEST_TOKEN = 16, /* for a token that only its length tells from a word */
    BOTH = MASK_PASSWORD | MASK_TOKEN
};

/* A secret may contain any punctuation, so punctuation ends it only where something else plainly
 * starts. */
static size_t end_of_word(const struct secrets *secrets, size_t at, bool is_in_url)
{
    for (; at < secrets->text.length && !secrets_byte_in(secrets, at, SPACES); at++) {
        size_t after_backslashes = secrets_skip(secrets, at, "\\");
        if (secrets_closes_string(secrets, after_backslashes))
            return at + (after_backslashes - at) / 2 * 2;
        if ((is_in_url && secrets_byte(secrets, at) == '&') ||
            (after_backslashes > at && yaml_ends_line(secrets, at)))
            break;
        if (secrets_byte_in(secrets, at, "&,;") &&
            (secrets_byte(secrets, at + 1) == ' ' || key_value_starts(secrets, at + 1)))
            break;
        at = after_backslashes > at ? after_backslashes - 1 : at;
    }
    return at;
}

/* Gives the end of the contents of the string whose opening quote ends at `start`. */
static size_t end_of_string(const struct secrets *secrets, size_t start, size_t escapes)
{
    char quote = secrets->text.data[start - 1];
    size_t end = secrets_string_end(secrets->text, start, quote, escapes);
    /* SQL doubles a quote. */
    while (secrets_is_at(secrets, end, "''"))
        end = secrets_string_end(secrets->text, end + 2, quote, escapes);
    return end;
}

/* The same for a quote that is spelt with several bytes, from `quote` to `start`. */
static size_t end_of_spelt_string(const struct secrets *secrets, size_t quote, size_t start)
{
    struct slice spelling = {secrets->text.data + quote, start - quote};
    size_t at = start;
    while (at < secrets->text.length &&
           !slice_starts_with(slice_after(secrets->text, at), spelling)) {
        if (characters_next(secrets, &at) == '\\')
            characters_take(secrets, &at, QUOTES "\\");
    }
    return at < secrets->text.length ? at : secrets->text.length;
}

static size_t end_of_container(const struct secrets *secrets, size_t at)
{
    for (size_t depth = 0; at < secrets->text.length;) {
        size_t next = secrets_skip(secrets, at, "\\");
        size_t escapes = next - at;
        at = next + 1;
        if (secrets_byte_in(secrets, next, "\"'"))
            at = end_of_string(secrets, at, escapes) + escapes + 1;
        depth += secrets_byte_in(secrets, next, "{[");
        if (secrets_byte_in(secrets, next, "}]") && --depth == 0)
            return at;
    }
    return secrets->text.length;
}

/* A header's value goes on while its parts end in commas or semicolons. */
static size_t end_of_list(const struct secrets *secrets, size_t at)
{
    for (;;) {
        size_t value = key_value_end_of_key(secrets, at) + 1;
        size_t quote = secrets_skip(secrets, value, "\\");
        if (secrets_byte(secrets, value - 1) == '=' && secrets_byte(secrets, quote) == '"' &&
            !secrets_closes_string(secrets, quote))
            at = end_of_string(secrets, quote + 1, quote - value) + quote - value + 1;
        else
            at = end_of_word(secrets, at, false);
        size_t next = secrets_skip(secrets, at + 1, BLANKS);
        if (!secrets_byte_in(secrets, at, "&,;") || !key_value_starts(secrets, next))
            return at;
        at = next;
    }
}

/* Moves `*start` past a well-known scheme. Any other first word may be the credential itself. */
static size_t end_of_header(const struct secrets *secrets, size_t *start)
{
    static const char *const schemes[] = {"basic ", "bearer ", "digest ", "negotiate ",
                                          "ntlm ",  "token ",  "oauth "};
    for (size_t i = 0; i < COUNT_OF(schemes); i++) {
        if (secrets_take(secrets, start, schemes[i]))
            return end_of_list(secrets, *start = secrets_skip(secrets, *start, BLANKS));
    }
    size_t end = key_value_end_of_key(secrets, *start);
    bool may_be_scheme = end - *start <= LONGEST_SCHEME && secrets_byte(secrets, end) == ' ';
    return end_of_list(secrets, may_be_scheme ? end + 1 : *start);
}

/* Marks a credential, and returns the offset at which to go on searching. That is the credential's
 * start, since it may contain the key of another. If credentials overlap so much that this would
 * take quadratic time, the rest of the text is hidden. */
static size_t mark(struct secrets *secrets, unsigned kinds, size_t start, size_t end)
{
    if (start >= end || !(kinds & secrets->kinds))
        return start;
    secrets->credential_bytes += end - start;
    bool hides_rest = secrets->credential_bytes > MOST_OVERLAPS * secrets->text.length;
    secrets_mark(secrets, secrets_mask_for(secrets, kinds), start,
                 hides_rest ? secrets->text.length : end, MARKED);
    return hides_rest ? secrets->text.length : start;
}

/* Whether the quote after a key, as in "enter password:", ends a string that holds the key. */
static bool ends_prompt(const struct secrets *secrets, const struct pair *pair, size_t quote)
{
    if (pair->quote_length || !secrets_closes_string(secrets, quote) ||
        secrets_byte(secrets, quote - 1) == '\\')
        return false;
    const char *opening = memrchr(secrets->text.data, secrets->text.data[quote], pair->key);
    size_t at = opening ? (size_t)(opening - secrets->text.data) : 0;
    return opening && secrets_byte_in(secrets, at - 1, ":=[, ") &&
           !secrets_closes_string(secrets, at);
}

/* In "cannot read token: no such file" a sentence goes on, and no secret follows. */
static bool goes_on_as_prose(const struct secrets *secrets, size_t at)
{
    static const char *const openings[] = {
        "access ",     "authentication ", "bad ",     "cannot ",   "changed ", "connection ",
        "context ",    "could ",          "denied ",  "dial ",     "error ",   "expired ",
        "failed ",     "invalid ",        "missing ", "no ",       "not ",     "password ",
        "permission ", "request ",        "timed ",   "token ",    "unable ",  "unexpected ",
        "unknown ",    "user ",           "wrong ",   "incorrect "};
    for (size_t i = 0; i < COUNT_OF(openings); i++) {
        if (!secrets_take(secrets, &at, openings[i]))
            continue;
        size_t end = at;
        while (islower((unsigned char)secrets_byte(secrets, end)))
            end++;
        return end > at && end - at < SHORTEST_TOKEN &&
               (end == secrets->text.length ? !secrets->is_cut
                                            : secrets_byte_in(secrets, end, SPACES QUOTES));
    }
    return secrets_is_at(secrets, at, "yes)") || secrets_is_at(secrets, at, "no)");
}

/* Whether the key only looks like a credential's: the shell's PWD, or the name of a file, program,
 * class or host. */
static bool is_harmless(const struct secrets *secrets, const struct pair *pair, bool is_header)
{
    struct slice key = {secrets->text.data + pair->key, pair->key_end - pair->key};
    if (slice_equals(key, SLICE("PWD")) || slice_equals(key, SLICE("OLDPWD")))
        return secrets_byte(secrets, pair->value) == '/' &&
               secrets_byte(secrets, pair->key - 1) != ';';
    if (secrets_is_at(secrets, pair->key_end, ": "))
        return secrets_byte(secrets, pair->key - 1) == '/' ||
               secrets_is_at(secrets, pair->value, "pam_") ||
               (!is_header && goes_on_as_prose(secrets, pair->value));
    size_t port_end = secrets_skip(secrets, pair->value, DIGITS);
    return secrets_is_at(secrets, pair->key_end, ":chauthtok") ||
           (secrets_is_at(secrets, pair->key - 2, "::") &&
            secrets_is_at(secrets, pair->key_end, "::")) ||
           (secrets_is_at(secrets, pair->key - 3, "://") && pair->form == PAIR_COLON &&
            (port_end == secrets->text.length || secrets_byte_in(secrets, port_end, "/\" ")));
}

static size_t end_of_element(const struct secrets *secrets, size_t start)
{
    /* Between plain tags, an escaped bracket is part of the secret. */
    bool is_plain = secrets_byte(secrets, start - 1) == '>';
    bool is_in_string = secrets_is_at(secrets, start - strlen("\\u003e"), "\\u003e");
    /* A tag that is only mentioned in a JSON string must not cost the members after it. */
    bool ends_in_json = secrets_byte(secrets, secrets->text.length - 1) == '}';
    for (size_t end = start, next = start; end < secrets->text.length; end = next) {
        char byte = characters_next(secrets, &next);
        if (byte == '<' && (!is_plain || next == end + 1) &&
            (secrets_is_at(secrets, next, "\\/") || characters_take(secrets, &next, "/")))
            return end;
        if (secrets_byte(secrets, end) == '"' &&
            (is_in_string || (ends_in_json && secrets_byte_in(secrets, end + 1, ",}]"))))
            return end;
    }
    return secrets->text.length;
}

/* Gives the end of the contents of a value in quotes, and moves `*start` to their start. Gives 0
 * for any other value. */
static size_t end_of_quoted(const struct secrets *secrets, const struct pair *pair, size_t *start)
{
    size_t opening = key_value_skip_wrapper(secrets, *start);
    size_t quote = secrets_skip(secrets, opening, "\\");
    size_t inside = opening;
    size_t end = 0;
    bool is_doubled = pair->quote_length == 2 && secrets_is_at(secrets, pair->key_end, "\"\"") &&
                      secrets_take(secrets, &inside, "\"\"");
    if (!is_doubled && secrets_byte_in(secrets, quote, QUOTES)) {
        inside = quote + 1;
        end = ends_prompt(secrets, pair, quote) ? inside
                                                : end_of_string(secrets, inside, quote - opening);
        /* A careless sender does not escape a quote within the secret. */
        while (end > inside && secrets_byte(secrets, end) == secrets->text.data[quote] &&
               isalnum((unsigned char)secrets_byte(secrets, end + 1)))
            end = end_of_word(secrets, end + 1, false);
    } else if (is_doubled || ((pair->quote_length || secrets_byte(secrets, opening) != '%') &&
                              characters_take(secrets, &inside, QUOTES))) {
        end = end_of_spelt_string(secrets, opening, inside);
    }
    *start = end ? inside : *start;
    return end;
}

/* Gives the end of what is secret in the value, and moves `*start` to its start. */
static size_t end_of_value(const struct secrets *secrets, const struct pair *pair, bool is_in_url,
                           bool is_header, size_t *start)
{
    if (pair->form == PAIR_ELEMENT)
        return end_of_element(secrets, *start);
    size_t end = end_of_quoted(secrets, pair, start);
    /* A string with a colon after it may be the first key of a block. */
    if (!end || secrets_byte(secrets, end + pair->quote_length) == ':') {
        size_t block_end = yaml_end_of_block(secrets, pair, start);
        end = block_end ? block_end : end;
    }
    /* A tuple with a third item is more likely a list of names than a key and its value. */
    if (pair->form == PAIR_TUPLE && secrets_byte(secrets, end + pair->quote_length) == ',')
        return *start;
    if (end)
        return end;
    end = secrets_byte_in(secrets, *start, "{[") ? end_of_container(secrets, *start) : *start;
    if (pair->quote_length && pair->form == PAIR_COLON) {
        for (bool is_bare = end == *start; is_bare && end < secrets->text.length &&
                                           !secrets_byte_in(secrets, end, SPACES ",}]\\");)
            end++;
        struct slice word = {secrets->text.data + *start, end - *start};
        if (slice_equals(word, SLICE("null")) || slice_equals(word, SLICE("true")) ||
            slice_equals(word, SLICE("false")))
            return *start;
    } else if (is_header && end == *start && !is_in_url) {
        end = end_of_header(secrets, start);
    } else {
        end = end_of_word(secrets, end, is_in_url);
    }
    return end;
}

/* Whether the text from `at` to `label` stays within one object, and has no other member. */
static bool is_beside(const struct secrets *secrets, size_t at, size_t label)
{
    while (at < label && !secrets_is_at(secrets, at, "- ") &&
           !characters_take(secrets, &(size_t){at}, "{}[]<>:="))
        characters_next(secrets, &at);
    return at == label;
}

/* In {"value":"x","name":"password"}. A value cannot be read backwards, so each word "value" is
 * tried. The limit on tries, and stopping at the last name, keep the time linear. */
static void find_value_before(struct secrets *secrets, size_t label, size_t name_end,
                              struct credential_key key)
{
    struct secrets before = *secrets;
    before.text.length = name_end;
    for (size_t at = label, tries = 0; at-- > secrets->last_name && tries < MOST_OVERLAPS;) {
        struct pair pair = {.key = at, .key_end = at};
        if (!secrets_take(&before, &pair.key_end, "value") || !key_value_find(&before, &pair))
            continue;
        tries++;
        size_t start = pair.value;
        size_t end = end_of_value(&before, &pair, false, key.is_header, &start);
        if (is_beside(&before, end, label))
            mark(secrets, key.kinds, start, end);
    }
    secrets->last_name = name_end;
}

/* In scheme://user:password@host, where `start` follows the slashes. */
static size_t find_user_info(struct secrets *secrets, size_t start)
{
    size_t colon = 0;
    size_t at_sign = 0;
    size_t at = start;
    for (; at < secrets->text.length && at - start < LONGEST_USER_INFO; at++) {
        char byte = secrets->text.data[at];
        if (secrets_byte_in(secrets, at, SPACES) || secrets_closes_string(secrets, at) ||
            (byte == '"' && !colon) || (byte == '[' && at == start) ||
            secrets_is_at(secrets, at, "://"))
            break;
        /* An unescaped password may contain these characters too, but after a port they start a
         * path. */
        if (secrets_byte_in(secrets, at, "/?#\\") &&
            (!colon || at_sign > colon || secrets_skip(secrets, colon + 1, DIGITS) == at))
            break;
        colon = byte == ':' && !colon ? at : colon;
        at_sign = byte == '@' ? at : at_sign;
    }
    if (secrets->is_cut && at == secrets->text.length && at_sign <= colon)
        at_sign = at;
    if (colon && colon < at_sign)
        mark(secrets, BOTH, colon + 1, at_sign);
    else if (at_sign >= start + SHORTEST_TOKEN)
        mark(secrets, MASK_TOKEN, start, at_sign);
    return start;
}

static size_t end_of_token(const struct secrets *secrets, size_t at)
{
    while (secrets_is_key_byte(secrets, at) || secrets_byte_in(secrets, at, "~+/=%") ||
           secrets_is_at(secrets, at, "\\/"))
        at++;
    return at;
}

/* "bearer" also occurs in prose, so an ordinary word after it is not taken for a token. */
static size_t find_bearer(struct secrets *secrets, size_t start)
{
    size_t end = end_of_token(secrets, start);
    size_t letters = start + 1;
    while (islower((unsigned char)secrets_byte(secrets, letters)))
        letters++;
    bool is_word = end - start < SHORTEST_TOKEN && letters + 1 >= end &&
                   !decimal_is_digit(secrets_byte(secrets, letters)) &&
                   !(secrets->is_cut && end == secrets->text.length);
    return is_word || key_value_starts(secrets, start) ? start
                                                       : mark(secrets, MASK_TOKEN, start, end);
}

/* A JSON Web Token is the base64 of {" and more, in parts with dots between. */
static size_t find_web_token(struct secrets *secrets, size_t start)
{
    size_t end = start;
    size_t dots = 0;
    for (; secrets_is_key_byte(secrets, end); end++)
        dots += secrets->text.data[end] == '.';
    bool is_token = (dots >= 2 && end - start >= SHORTEST_TOKEN) ||
                    (secrets->is_cut && end == secrets->text.length);
    return is_token ? mark(secrets, MASK_TOKEN, start, end) : start;
}

/* From -----BEGIN PRIVATE KEY----- to its END, where `at` is the word KEY. */
static size_t find_private_key(struct secrets *secrets, size_t at)
{
    size_t label = at;
    while (at - label < LONGEST_LABEL && secrets_byte(secrets, label - 1) != '-')
        label--;
    size_t start = at + strlen("key");
    secrets_take(secrets, &start, " block");
    if (!secrets_is_at(secrets, label, "begin ") || !secrets_take(secrets, &start, "-----"))
        return at;
    size_t end = start;
    while (end < secrets->text.length && !secrets_is_at(secrets, end, "-----") &&
           secrets->text.data[end] != '"')
        end++;
    return mark(secrets, BOTH, start, end);
}

/* Whether the pair is the first of a query that has no ? before it. It looks like logfmt, unless
 * another parameter follows or the key that holds it tells. */
static bool starts_query(const struct secrets *secrets, const struct pair *pair)
{
    if (secrets_byte(secrets, pair->key_end) != '=')
        return false;
    size_t at = pair->value;
    while (at < secrets->text.length && !secrets_byte_in(secrets, at, SPACES "\"=&") &&
           !secrets_is_at(secrets, at, "\\u0026"))
        at++;
    at = secrets_skip(secrets, at, "=");
    if (characters_take(secrets, &at, "&") &&
        secrets_byte_in(secrets, key_value_end_of_key(secrets, at), "=;[%"))
        return true;
    size_t holder = pair->key;
    bool is_held = false;
    while (secrets_byte_in(secrets, holder - 1, QUOTES "\\:=> "))
        is_held |= secrets_byte_in(secrets, --holder, QUOTES "=");
    return holder ? is_held && credential_keys_holds_query(slice_head(secrets->text, holder))
                  : credential_keys_holds_query(secrets->key);
}

static size_t find_from(struct secrets *secrets, size_t at)
{
    if (secrets->text.data[at] == ':') {
        size_t start = secrets_skip(secrets, at + 1, "\\/");
        return secrets->text.data[start - 1] == '/' ? find_user_info(secrets, start) : at;
    }
    struct pair pair = key_value_key_around(secrets, at);
    if (pair.key == at && secrets->kinds & MASK_TOKEN &&
        slice_starts_with(slice_after(secrets->text, at), SLICE("eyJ")))
        return find_web_token(secrets, at);
    size_t token = at;
    if (secrets_take(secrets, &token, "bearer") && characters_take(secrets, &token, " +"))
        return find_bearer(secrets, token);
    bool has_value = key_value_find(secrets, &pair);
    size_t label =
        has_value && pair.form != PAIR_ELEMENT ? 0 : key_value_label_before(secrets, &pair);
    if (!has_value && !label)
        return secrets_is_at(secrets, at - strlen("private "), "private key")
                   ? find_private_key(secrets, at)
                   : at;
    bool is_in_url = secrets_byte_in(secrets, pair.key - 1, "?&") ||
                     secrets_is_at(secrets, pair.key - strlen("\\u0026"), "\\u0026");
    /* In "API key" the word before tells which key it is. */
    size_t name = secrets_is_at(secrets, pair.key - 1, " key")
                      ? key_value_key_around(secrets, pair.key - 1).key
                      : pair.key;
    struct credential_key key =
        credential_keys_find((struct slice){secrets->text.data + name, pair.key_end - name});
    if (!(key.kinds & secrets->kinds))
        return at;
    if (label && !key.needs_query)
        find_value_before(secrets, label, pair.key_end, key);
    if (!has_value || (key.needs_query && !is_in_url && !starts_query(secrets, &pair)) ||
        is_harmless(secrets, &pair, key.is_header))
        return at;
    size_t start = pair.value;
    size_t end = end_of_value(secrets, &pair, is_in_url || key.needs_query, key.is_header, &start);
    return mark(secrets, key.kinds, start, end);
}

size_t credentials_find(struct secrets *secrets, size_t at)
{
    size_t next = find_from(secrets, at);
    return next > at ? next : at + 1;
}
