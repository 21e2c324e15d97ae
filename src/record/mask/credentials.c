#include "record/mask/credentials.h"

#include <ctype.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "record/mask/credential_keys.h"

#define BLANKS " \t"
#define SPACES " \t\r\n"

enum {
    LONGEST_KEY = 64,
    LONGEST_USER_INFO = 2048,
    LONGEST_SCHEME = 20,
    MOST_OVERLAPS = 8,
    SHORTEST_TOKEN = 16, /* where only its length tells it from a word */
    BOTH = MASK_PASSWORD | MASK_TOKEN
};

static bool is_key_byte(char byte)
{
    return isalnum((unsigned char)byte) || byte == '_' || byte == '-' || byte == '.';
}

/* Moves past `word`, if that is next in any case. */
ALWAYS_INLINE bool take(const struct secrets *secrets, size_t *at, const char *word)
{
    size_t length = 0;
    for (; word[length]; length++) {
        char byte = secrets_byte(secrets, *at + length);
        if ((byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte) != word[length])
            return false;
    }
    *at += length;
    return true;
}

static bool is_at(const struct secrets *secrets, size_t at, const char *word)
{
    return take(secrets, &at, word);
}

/* Moves past a quote with any backslashes before it. */
static bool take_quote(const struct secrets *secrets, size_t *at)
{
    size_t quote = secrets_skip(secrets, *at, "\\");
    if (!secrets_byte_in(secrets, quote, "\"'"))
        return take(secrets, at, "%22") || take(secrets, at, "&quot;");
    *at = quote + 1;
    return true;
}

static size_t end_of_key(const struct secrets *secrets, size_t start)
{
    size_t end = start;
    while (end - start < LONGEST_KEY && is_key_byte(secrets_byte(secrets, end)))
        end++;
    return end;
}

static bool starts_pair(const struct secrets *secrets, size_t at)
{
    size_t end = end_of_key(secrets, at);
    return end > at && secrets_byte(secrets, end) == '=' &&
           !secrets_byte_in(secrets, end + 1, "=") && end + 1 < secrets->text.length;
}

/* Whether the quote at `at` looks like the end of a string, and not like part of a secret. */
static bool closes_string(const struct secrets *secrets, size_t at)
{
    return secrets_byte_in(secrets, at, "\"'") &&
           (!secrets_byte(secrets, at + 1) || secrets_byte_in(secrets, at + 1, SPACES ",;}])"));
}

/* A secret may have any mark in it, so a mark ends it only where something else plainly starts. */
static size_t end_of_word(const struct secrets *secrets, size_t at, bool is_in_url)
{
    for (; at < secrets->text.length && !secrets_byte_in(secrets, at, SPACES); at++) {
        size_t after_backslashes = secrets_skip(secrets, at, "\\");
        if (closes_string(secrets, after_backslashes))
            return at + (after_backslashes - at) / 2 * 2;
        if (is_in_url && secrets_byte(secrets, at) == '&')
            break;
        if (secrets_byte_in(secrets, at, "&,;") &&
            (secrets_byte(secrets, at + 1) == ' ' || starts_pair(secrets, at + 1)))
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
    while (is_at(secrets, end, "''"))
        end = secrets_string_end(secrets->text, end + 2, quote, escapes);
    return end;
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
        size_t value = end_of_key(secrets, at) + 1;
        size_t quote = secrets_skip(secrets, value, "\\");
        if (secrets_byte(secrets, value - 1) == '=' && secrets_byte(secrets, quote) == '"' &&
            !closes_string(secrets, quote))
            at = end_of_string(secrets, quote + 1, quote - value) + quote - value + 1;
        else
            at = end_of_word(secrets, at, false);
        size_t next = secrets_skip(secrets, at + 1, BLANKS);
        if (!secrets_byte_in(secrets, at, "&,;") || !starts_pair(secrets, next))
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
        if (take(secrets, start, schemes[i]))
            return end_of_list(secrets, *start = secrets_skip(secrets, *start, BLANKS));
    }
    size_t end = end_of_key(secrets, *start);
    bool may_be_scheme = end - *start <= LONGEST_SCHEME && secrets_byte(secrets, end) == ' ';
    return end_of_list(secrets, may_be_scheme ? end + 1 : *start);
}

/* Marks a credential, and gives where to go on, which is within it, since it may hide another's
 * key. Where they overlap so much that this would take quadratic time, all the rest is hidden. */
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

struct pair {
    size_t key;
    size_t key_end;
    size_t value;
    bool has_quoted_key;
    char separator; /* = : > or a space */
};

static bool take_separator(const struct secrets *secrets, struct pair *pair)
{
    size_t at = pair->key_end;
    if (!take(secrets, &at, "]"))
        take(secrets, &at, "%5d");
    pair->has_quoted_key = take_quote(secrets, &at);
    if (pair->has_quoted_key)
        take(secrets, &at, "]");
    /* {"name":"password","value":"..."} */
    size_t member = secrets_skip(secrets, at + 1, BLANKS);
    if (pair->has_quoted_key && secrets_byte(secrets, at) == ',' && take_quote(secrets, &member) &&
        take(secrets, &member, "value") && take_quote(secrets, &member))
        at = member;
    size_t blanks = at;
    at = secrets_skip(secrets, at, pair->has_quoted_key ? SPACES : BLANKS);
    pair->separator = secrets_byte(secrets, at);
    if (secrets_byte_in(secrets, at, "=:")) {
        at += is_at(secrets, at, "=>") || is_at(secrets, at, ":=") ? 2 : 1;
        /* This is an empty value, and then the next pair. */
        if (pair->separator == '=' && at == blanks + 1 && secrets_byte(secrets, at) == ' ' &&
            starts_pair(secrets, at + 1))
            return false;
    } else if (take(secrets, &at, "%3d") || take(secrets, &at, "%3a") ||
               take(secrets, &at, "\\u003d")) {
        pair->separator = '=';
    } else if (pair->separator == '>' && secrets_byte_in(secrets, pair->key - 1, "<:")) {
        at++;
    } else {
        pair->separator = ' ';
        pair->value = at;
        /* An option of a command, or SQL's PASSWORD 'text'. */
        return at > blanks && !pair->has_quoted_key &&
               (secrets_byte(secrets, pair->key) == '-'
                    ? secrets_byte(secrets, at) != '-'
                    : is_at(secrets, pair->key, "password ") && take_quote(secrets, &at));
    }
    pair->value = secrets_skip(secrets, at, pair->has_quoted_key ? SPACES : BLANKS);
    return true;
}

/* Whether the quote after a key, as in "enter password:", ends a string that holds the key. */
static bool ends_prompt(const struct secrets *secrets, const struct pair *pair, size_t quote)
{
    if (pair->has_quoted_key || !closes_string(secrets, quote) ||
        secrets_byte(secrets, quote - 1) == '\\')
        return false;
    const char *opening = memrchr(secrets->text.data, secrets->text.data[quote], pair->key);
    size_t at = opening ? (size_t)(opening - secrets->text.data) : 0;
    return opening && secrets_byte_in(secrets, at - 1, ":=[, ") && !closes_string(secrets, at);
}

/* The shell's PWD, a file named passwd, and the program of that name. */
static bool is_harmless(const struct secrets *secrets, const struct pair *pair)
{
    struct slice key = {secrets->text.data + pair->key, pair->key_end - pair->key};
    if (slice_equals(key, SLICE("PWD")) || slice_equals(key, SLICE("OLDPWD")))
        return secrets_byte(secrets, pair->value) == '/' &&
               secrets_byte(secrets, pair->key - 1) != ';';
    return is_at(secrets, pair->key_end, ":chauthtok") || is_at(secrets, pair->key_end, ": pam_") ||
           (secrets_byte(secrets, pair->key - 1) == '/' && is_at(secrets, pair->key_end, ": "));
}

static size_t find_value(struct secrets *secrets, const struct pair *pair, bool is_in_url,
                         struct credential_key key)
{
    size_t start = pair->value;
    size_t quote = secrets_skip(secrets, start += is_at(secrets, start, "b'"), "\\");
    if (pair->separator == '>') {
        size_t end = start + is_at(secrets, start, "<![");
        while (end < secrets->text.length && !is_at(secrets, end, "</") &&
               !is_at(secrets, end, "<\\/"))
            end++;
        return mark(secrets, key.kinds, start, end);
    }
    if (secrets_byte_in(secrets, quote, "\"'")) {
        if (ends_prompt(secrets, pair, quote))
            return start;
        return mark(secrets, key.kinds, quote + 1,
                    end_of_string(secrets, quote + 1, quote - start));
    }
    size_t end = secrets_byte_in(secrets, start, "{[") ? end_of_container(secrets, start) : start;
    if (pair->has_quoted_key && pair->separator == ':') {
        for (bool is_bare = end == start; is_bare && end < secrets->text.length &&
                                          !secrets_byte_in(secrets, end, SPACES ",}]\\");)
            end++;
        struct slice word = {secrets->text.data + start, end - start};
        if (slice_equals(word, SLICE("null")) || slice_equals(word, SLICE("true")) ||
            slice_equals(word, SLICE("false")))
            return start;
    } else if (key.is_header && end == start && !is_in_url) {
        end = end_of_header(secrets, &start);
    } else {
        end = end_of_word(secrets, end, is_in_url);
    }
    return mark(secrets, key.kinds, start, end);
}

/* In scheme://user:password@host, where `start` follows the slashes. */
static size_t find_user_info(struct secrets *secrets, size_t start)
{
    size_t colon = 0;
    size_t at_sign = 0;
    size_t at = start;
    for (; at < secrets->text.length && at - start < LONGEST_USER_INFO; at++) {
        char byte = secrets->text.data[at];
        if (secrets_byte_in(secrets, at, SPACES) || closes_string(secrets, at) ||
            (byte == '"' && !colon) || (byte == '[' && at == start) || is_at(secrets, at, "://"))
            break;
        /* A careless password has these in it too, but a port before them starts a path. */
        if (secrets_byte_in(secrets, at, "/?#\\") &&
            (!colon || at_sign > colon || secrets_skip(secrets, colon + 1, "0123456789") == at))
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
    while (is_key_byte(secrets_byte(secrets, at)) || secrets_byte_in(secrets, at, "~+/=%") ||
           is_at(secrets, at, "\\/"))
        at++;
    return at;
}

/* "bearer" is also a word of prose, which another word follows. */
static size_t find_bearer(struct secrets *secrets, size_t start)
{
    size_t end = end_of_token(secrets, start);
    size_t letters = start + 1;
    while (islower((unsigned char)secrets_byte(secrets, letters)))
        letters++;
    bool is_word = end - start < SHORTEST_TOKEN && letters + 1 >= end &&
                   !decimal_is_digit(secrets_byte(secrets, letters)) &&
                   !(secrets->is_cut && end == secrets->text.length);
    return is_word || starts_pair(secrets, start) ? start : mark(secrets, MASK_TOKEN, start, end);
}

/* A JSON Web Token is the base64 of {" and more, in parts with dots between. */
static size_t find_web_token(struct secrets *secrets, size_t start)
{
    size_t end = start;
    size_t dots = 0;
    for (; is_key_byte(secrets_byte(secrets, end)); end++)
        dots += secrets->text.data[end] == '.';
    bool is_token = (dots >= 2 && end - start >= SHORTEST_TOKEN) ||
                    (secrets->is_cut && end == secrets->text.length);
    return is_token ? mark(secrets, MASK_TOKEN, start, end) : start;
}

static size_t find_from(struct secrets *secrets, size_t at)
{
    if (secrets->text.data[at] == ':') {
        size_t start = secrets_skip(secrets, at + 1, "\\/");
        return secrets->text.data[start - 1] == '/' ? find_user_info(secrets, start) : at;
    }
    struct pair pair = {.key = at, .key_end = end_of_key(secrets, at)};
    while (at - pair.key < LONGEST_KEY && is_key_byte(secrets_byte(secrets, pair.key - 1)) &&
           !secrets_follows_escape(secrets, pair.key))
        pair.key--;
    if (pair.key == at && secrets->kinds & MASK_TOKEN &&
        slice_starts_with(slice_after(secrets->text, at), SLICE("eyJ")))
        return find_web_token(secrets, at);
    size_t token = at;
    if (take(secrets, &token, "bearer ") || take(secrets, &token, "bearer%20"))
        return find_bearer(secrets, token);
    if (!take_separator(secrets, &pair))
        return at;
    bool is_in_url = secrets_byte_in(secrets, pair.key - 1, "?&") ||
                     is_at(secrets, pair.key - strlen("\\u0026"), "\\u0026");
    struct credential_key key = credential_keys_find(
        (struct slice){secrets->text.data + pair.key, pair.key_end - pair.key}, is_in_url);
    return key.kinds & secrets->kinds && !is_harmless(secrets, &pair)
               ? find_value(secrets, &pair, is_in_url, key)
               : at;
}

size_t credentials_find(struct secrets *secrets, size_t at)
{
    size_t next = find_from(secrets, at);
    return next > at ? next : at + 1;
}
