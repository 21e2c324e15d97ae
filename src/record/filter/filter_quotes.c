#include "record/filter/filter_quotes.h"

#include <stdlib.h>
#include <sys/param.h>

#include "record/filter/filter_advice.h"
#include "record/property.h"

/* How much a text looks like a filter, in rising order. */
enum likeness {
    LIKE_A_PHRASE, /* as "code = 5" and "assertion a >= b failed" are */
    LIKE_EITHER,   /* "pid=7" */
    LIKE_A_FILTER  /* "pid = 7" */
};

/* Rates the comparison that `name` may start. `starts_term` is false if `name` follows other
 * words. */
static enum likeness weigh_comparison(struct filter_token name, bool starts_term)
{
    struct filter_token next = filter_token_after(name);
    bool is_spaced = next.source.data != filter_token_end(name);
    bool is_operator = next.kind == TOKEN_OPERATOR && !filter_token_is(next, "!");
    if (next.kind == TOKEN_NOT)
        next = filter_token_after(next);
    bool is_list = filter_token_is(next, "in") && filter_token_after(next).kind == TOKEN_OPEN;
    if (!is_operator && !is_list)
        return LIKE_A_PHRASE;
    struct error ignored;
    if (property_parse(name.text, &(struct property){0}, &ignored))
        return starts_term && is_spaced ? LIKE_A_FILTER : LIKE_EITHER;
    /* The field's name may be misspelt. Messages often have a = too, so that needs more proof. */
    bool is_suspect = (is_operator && !filter_token_is(next, "=")) || property_is_near(name.text);
    return starts_term && is_spaced && is_suspect ? LIKE_EITHER : LIKE_A_PHRASE;
}

/* Whether the text is terms joined by keywords, like ("disk full" or panic). The phrase "no such
 * file or directory" is not, since it has words side by side. */
static bool is_expression(const char *text)
{
    bool has_keyword = false;
    bool has_marks = false;
    bool follows_term = false;
    for (struct filter_token token = filter_token_first(text); token.kind != TOKEN_END;
         token = filter_token_after(token)) {
        bool joins = token.kind == TOKEN_AND || token.kind == TOKEN_OR;
        if (follows_term && !joins && token.kind != TOKEN_CLOSE)
            return false;
        has_keyword |= joins || token.kind == TOKEN_NOT;
        has_marks |= token.kind == TOKEN_QUOTED || token.kind == TOKEN_OPEN;
        follows_term = filter_token_is_value(token) || token.kind == TOKEN_CLOSE;
    }
    return has_keyword && has_marks;
}

/* Returns a copy of the phrase without its enclosing quotes, however many pairs there are, and
 * without the backslashes that those quotes made necessary. */
static char *unwrap(struct filter_token phrase)
{
    char *text = slice_to_text(slice_trim(phrase.text));
    char *out = text;
    for (const char *in = text; *in; in++) {
        in += in[0] == '\\' && (in[1] == phrase.source.data[0] || in[1] == '\\');
        *out++ = *in;
    }
    *out = '\0';
    struct filter_token inner = filter_token_first(text);
    if (inner.kind != TOKEN_QUOTED || *filter_token_end(inner))
        return text;
    char *innermost = unwrap(inner);
    free(text);
    return innermost;
}

static enum likeness weigh(const char *text)
{
    if (is_expression(text))
        return LIKE_A_FILTER;
    enum likeness most =
        filter_advice_is_selector(text) && strchr(text, '*') ? LIKE_EITHER : LIKE_A_PHRASE;
    bool starts_term = true;
    for (struct filter_token token = filter_token_first(text); token.kind != TOKEN_END;
         token = filter_token_after(token)) {
        enum likeness likeness = weigh_comparison(token, starts_term);
        most = MAX(most, likeness);
        starts_term = token.kind == TOKEN_AND || token.kind == TOKEN_OR ||
                      token.kind == TOKEN_NOT || token.kind == TOKEN_OPEN;
    }
    return most;
}

char *filter_quotes_remove(const char *text)
{
    struct filter_token whole = filter_token_first(text);
    /* Some tools double a backslash and some do not, so two could stand for either. */
    if (whole.kind != TOKEN_QUOTED || filter_token_after(whole).kind != TOKEN_END ||
        strstr(text, "\\\\"))
        return NULL;
    char *inside = unwrap(whole);
    if (weigh(inside) == LIKE_A_FILTER)
        return inside;
    free(inside);
    return NULL;
}

size_t filter_quotes_locate(const char *text, size_t offset)
{
    char *inside = filter_quotes_remove(text);
    if (!inside)
        return offset;
    /* Unwrapping only leaves bytes out, so the others are found again in their order. */
    const char *at = filter_token_first(text).text.data;
    for (size_t i = 0; i <= offset && inside[i]; i++)
        at = strchr(at, inside[i]) + (i < offset);
    free(inside);
    return (size_t)(at - text);
}

bool filter_quotes_check_phrase(struct filter_token phrase, bool is_alone, struct error *error)
{
    char *inside = unwrap(phrase);
    bool is_phrase = weigh(inside) < (is_alone ? LIKE_EITHER : LIKE_A_FILTER);
    if (!is_phrase)
        error_set(error,
                  "quotes make this a phrase to find in the message; for a filter, take them off: "
                  "%.400s; for a phrase, leave out the symbols, which it ignores",
                  inside);
    free(inside);
    return is_phrase;
}
