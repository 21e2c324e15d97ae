#include "record/mask/key_value.h"

#include "record/mask/characters.h"

enum { LONGEST_KEY = 64, LONGEST_TAG = 256 };

size_t key_value_end_of_key(const struct secrets *secrets, size_t start)
{
    size_t end = start;
    while (end - start < LONGEST_KEY && secrets_is_key_byte(secrets, end))
        end++;
    return end;
}

struct pair key_value_key_around(const struct secrets *secrets, size_t at)
{
    struct pair pair = {.key = at, .key_end = key_value_end_of_key(secrets, at)};
    while (at - pair.key < LONGEST_KEY && secrets_is_key_byte(secrets, pair.key - 1))
        pair.key--;
    /* An escape may end in letters and digits, which are no part of the key. */
    if (secrets_byte_in(secrets, pair.key - 1, "\\%#")) {
        size_t end = pair.key - 1;
        characters_next(secrets, &end);
        pair.key = end <= at ? end : pair.key;
    }
    size_t colour_end = secrets_skip(secrets, pair.key, DIGITS) + 1;
    if (colour_end <= at && characters_follows_escape(secrets, colour_end))
        pair.key = colour_end;
    return pair;
}

bool key_value_starts(const struct secrets *secrets, size_t at)
{
    size_t end = key_value_end_of_key(secrets, at);
    return end > at && secrets_byte(secrets, end) == '=' &&
           !secrets_byte_in(secrets, end + 1, "=") && end + 1 < secrets->text.length;
}

size_t key_value_skip_wrapper(const struct secrets *secrets, size_t at)
{
    size_t end = key_value_end_of_key(secrets, at);
    if (end > at && secrets_byte_in(secrets, end, "(:")) {
        size_t length_end = secrets_skip(secrets, end + 1, DIGITS);
        bool has_length = length_end > end + 1 && (secrets_take(secrets, &length_end, ") ") ||
                                                   secrets_take(secrets, &length_end, ":"));
        end = has_length ? length_end : end + (secrets_byte(secrets, end) == '(');
    } else if (end != at + 1 || !secrets_byte_in(secrets, at, "buEN") ||
               secrets_byte(secrets, end) != '\'') {
        return at;
    }
    size_t inside = end;
    /* Otherwise this is a bare secret, and the quote ends the string around it. */
    return characters_take(secrets, &inside, QUOTES) && !secrets_closes_string(secrets, inside - 1)
               ? end
               : at;
}

static bool starts_string(const struct secrets *secrets, size_t at)
{
    at = key_value_skip_wrapper(secrets, at);
    return characters_take(secrets, &at, QUOTES);
}

/* Moves past the brackets of user[password][0]. A program's passwd[123]: is no key. */
static size_t skip_subscripts(const struct secrets *secrets, size_t start)
{
    characters_take(secrets, &start, "]");
    for (size_t at = start; at - start < LONGEST_KEY && characters_take(secrets, &at, "[");) {
        at = key_value_end_of_key(secrets, at);
        if (characters_take(secrets, &at, "]") && secrets_byte(secrets, at) == '=')
            return at;
    }
    return start;
}

/* Moves past the word "value" of name="password" value="..." or its like in JSON. */
static size_t skip_value_label(const struct secrets *secrets, size_t start)
{
    size_t at = characters_skip(secrets, start, "," SPACES);
    characters_take(secrets, &at, QUOTES);
    if (at == start || !secrets_take(secrets, &at, "value"))
        return start;
    characters_take(secrets, &at, QUOTES);
    return secrets_byte_in(secrets, secrets_skip(secrets, at, BLANKS), "=:") ? at : start;
}

static bool is_named(const struct secrets *secrets, const struct pair *pair)
{
    return pair->quote_length &&
           secrets_is_at(secrets, pair->key - pair->quote_length - strlen("name="), "name=");
}

/* In <password>, <ns:Password Type="text"> or <Data Name="Password">. */
static bool take_tag(const struct secrets *secrets, const struct pair *pair, size_t *at)
{
    size_t name = secrets_byte(secrets, pair->key - 1) == ':'
                      ? key_value_key_around(secrets, pair->key - 1).key
                      : pair->key;
    if (!characters_follows_bracket(secrets, name) && !is_named(secrets, pair))
        return false;
    size_t end = *at;
    if (key_value_starts(secrets, end) && !pair->quote_length) {
        for (size_t next = end; end - *at < LONGEST_TAG && !characters_take(secrets, &next, "<>");
             end = next)
            characters_next(secrets, &next);
    }
    if (secrets_byte(secrets, end - 1) == '/' || !characters_take(secrets, &end, ">"))
        return false;
    *at = end;
    return true;
}

/* For a key with no = or : after it. The blanks after the key run from `blanks` to `at`. */
static bool find_unmarked_value(const struct secrets *secrets, struct pair *pair, size_t blanks,
                                size_t at)
{
    bool is_option = secrets_byte(secrets, pair->key) == '-';
    if (take_tag(secrets, pair, &at)) {
        pair->form = PAIR_ELEMENT;
    } else if (!pair->quote_length) {
        /* An option of a command, or SQL's PASSWORD 'text'. */
        if (at == blanks || (is_option ? secrets_byte(secrets, at) == '-'
                                       : !secrets_is_at(secrets, pair->key, "password ") ||
                                             !starts_string(secrets, at)))
            return false;
    } else if (secrets_take(secrets, &at, ",")) {
        size_t opening = pair->key - pair->quote_length - 1;
        opening -= secrets_byte_in(secrets, opening, "bu");
        at = characters_skip(secrets, at, SPACES);
        pair->form = is_option ? PAIR_EQUALS : PAIR_TUPLE;
        if (!starts_string(secrets, at) || !(is_option || secrets_byte_in(secrets, opening, "([")))
            return false;
    } else if (secrets_is_at(secrets, at, ";s:")) { /* PHP's serialize */
        at++;
    } else {
        /* A part of a form has its value after an empty line. */
        size_t line = characters_skip(secrets, blanks, "\r");
        if (!is_named(secrets, pair) || !characters_take(secrets, &line, "\n") || line == at)
            return false;
    }
    pair->value = at;
    return true;
}

bool key_value_find(const struct secrets *secrets, struct pair *pair)
{
    size_t quote = skip_subscripts(secrets, characters_skip_colours(secrets, pair->key_end));
    size_t at = quote;
    if (characters_take(secrets, &at, QUOTES)) {
        /* CSV doubles each quote. */
        at += secrets_is_at(secrets, quote, "\"\":");
        pair->quote_length = at - quote;
        characters_take(secrets, &at, "]");
    }
    at = characters_skip_colours(secrets, at);
    const char *spaces = pair->quote_length ? SPACES : BLANKS;
    size_t blanks = skip_value_label(secrets, at);
    size_t separator = at = characters_skip(secrets, blanks, spaces);
    if (secrets_take(secrets, &at, "=>") || secrets_take(secrets, &at, ":=") ||
        secrets_take(secrets, &at, "== ") || secrets_take(secrets, &at, "-> ") ||
        secrets_take(secrets, &at, "=\\u003e")) {
        pair->form = PAIR_EQUALS;
    } else if (characters_take(secrets, &at, ":")) {
        pair->form = secrets_byte(secrets, separator) == ':' ? PAIR_COLON : PAIR_EQUALS;
        pair->colon_end = at;
        /* A form in a URL has + for a space. */
        at += secrets_byte(secrets, separator) == '%' && secrets_byte(secrets, at) == '+';
    } else if (!characters_take(secrets, &at, "=")) {
        return find_unmarked_value(secrets, pair, blanks, at);
    } else if (separator == blanks && secrets_byte(secrets, at) == ' ' &&
               key_value_starts(secrets, at + 1)) {
        return false; /* This is an empty value, and then the next pair. */
    }
    at = characters_skip_colours(secrets, at);
    /* After =, an escaped blank is more likely the secret's first character, so it is not
     * skipped. */
    at = pair->form == PAIR_COLON || pair->quote_length ? characters_skip(secrets, at, spaces)
                                                        : secrets_skip(secrets, at, spaces);
    pair->value = characters_skip_colours(secrets, at);
    return true;
}

static size_t label_before(const struct secrets *secrets, size_t at)
{
    at -= secrets_byte(secrets, at - 1) == ' ';
    if (!secrets_byte_in(secrets, at - 1, ":=>"))
        return 0;
    while (secrets_byte_in(secrets, at - 1, ":=> \\" QUOTES))
        at--;
    if (secrets_is_at(secrets, at - strlen("name"), "name"))
        return at - strlen("name");
    return secrets_is_at(secrets, at - strlen("key"), "key") ? at - strlen("key") : 0;
}

size_t key_value_label_before(const struct secrets *secrets, const struct pair *pair)
{
    size_t label = label_before(secrets, pair->key);
    if (label || !pair->quote_length)
        return label;
    /* A name in quotes may have several words, or be a path. */
    const char *text = secrets->text.data;
    size_t reach = pair->key < LONGEST_TAG ? pair->key : LONGEST_TAG;
    const char *quote =
        memrchr(text + pair->key - reach, text[pair->key_end + pair->quote_length - 1], reach);
    return quote ? label_before(secrets, (size_t)(quote + 1 - text) - pair->quote_length) : 0;
}
