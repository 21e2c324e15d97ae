#include "record/filter/filter_advice.h"

#include <stdlib.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "record/priority.h"
#include "record/property.h"

struct habit {
    const char *written;
    const char *fix;
};

static const struct habit symbols[] = {
    {"&&", "write \"and\""},
    {"&", "write \"and\", or quote the text that it is part of"},
    {"||", "write \"or\""},
    {"|", "write \"or\", or quote the text that it is part of"},
    {";", "write \"and\" or \"or\", or quote the text that it is part of"},
    {"!", "write \"not\""},
    {"=~", "write ~"},
    {"~=", "write ~ for a pattern, or != for \"is not\""},
    {"!=~", "write !~"},
    {"=>", "write >="},
    {"=<", "write <="},
    {"<>", "write !="},
    {"=!", "write !="},
    {"!==", "write !="},
    {"===", "write ="},
};

/* Words that are operators elsewhere. Most are plain English too, unless they follow a field. */
static const struct habit operator_words[] = {
    {"contains", "write FIELD = \"*text*\""},
    {"contains_i", "write FIELD ~ \"(?i)text\""},
    {"startswith", "write FIELD = \"text*\""},
    {"endswith", "write FIELD = \"*text\""},
    {"like", "write = with * and ?"},
    {"matches", "write ~"},
    {"regex", "write ~"},
    {"regexp", "write ~"},
    {"exists", "write FIELD = *"},
    {"between", "write >= and <="},
    {"is", "write = or !="},
    {"equals", "write ="},
    {"isequal", "write ="},
    {"eq", "write ="},
    {"ne", "write !="},
    {"lt", "write <"},
    {"le", "write <="},
    {"gt", "write >"},
    {"ge", "write >="},
};

static const char *find_fix(const struct habit *habits, size_t count, struct filter_token token)
{
    for (size_t i = 0; i < count; i++) {
        if (filter_token_is(token, habits[i].written))
            return habits[i].fix;
    }
    return NULL;
}

bool filter_advice_operator(struct filter_token token, struct error *error)
{
    const char *fix = find_fix(symbols, COUNT_OF(symbols), token);
    return error_set(error, "\"%.*s\" is not an operator; %s", SLICE_PRINTF(token.source),
                     fix ? fix : "use = != ~ !~ < <= > >= or in, and quote a value with symbols");
}

bool filter_advice_unexpected(struct filter_token token, const char *expected, struct error *error)
{
    if (token.kind == TOKEN_UNCLOSED)
        return error_set(error, "this quote is never closed; add %c where the text ends",
                         token.source.data[0]);
    if (token.kind == TOKEN_FOREIGN && (unsigned char)token.source.data[0] >= 0x80)
        return error_set(error, "%.*s is a curly quote; use \" or '", SLICE_PRINTF(token.source));
    if (token.kind == TOKEN_FOREIGN || find_fix(symbols, COUNT_OF(symbols), token))
        return filter_advice_operator(token, error);
    if (token.kind == TOKEN_COMMA)
        return error_set(error, "a comma belongs between the values of a list; write FIELD in "
                                "(a, b), or quote the text that it is part of");
    if (token.kind == TOKEN_END)
        return error_set(error, "the filter ends too soon; add %s", expected);
    return error_set(error, "unexpected %.*s; put %s here, or quote it if it is plain text",
                     SLICE_PRINTF(token.source), expected);
}

/* By name alone, since "10.0" is no selector. */
static bool names_priority(enum property_kind kind, struct slice name)
{
    struct error ignored;
    uint8_t number = 0;
    if (decimal_span(name))
        return false;
    if (kind == PROPERTY_SEVERITY)
        return priority_parse_severity(name, &number, &ignored);
    return kind == PROPERTY_FACILITY && priority_parse_facility(name, &number, &ignored);
}

/* Like mail.*, *.info, auth,authpriv.none or kern.!=debug. */
static bool starts_with_selector(const char *text)
{
    struct slice facility = {text, strcspn(text, ",. ")};
    const char *dot = text + strcspn(text, ". ");
    if (*dot != '.')
        return false;
    const char *level = dot + 1 + strspn(dot + 1, "!=");
    struct slice severity = {level, strcspn(level, ";,) \t\r\n")};
    return (slice_is_keyword(facility, "*") || names_priority(PROPERTY_FACILITY, facility)) &&
           (slice_is_keyword(severity, "*") || slice_is_keyword(severity, "none") ||
            names_priority(PROPERTY_SEVERITY, severity));
}

static bool is_field(struct slice name, struct property *property)
{
    struct error ignored;
    return property_parse(name, property, &ignored);
}

bool filter_advice_check_rsyslog(struct filter_token word, struct error *error)
{
    char first = word.text.data[0];
    if (starts_with_selector(word.text.data))
        return error_set(error, "this looks like a syslog selector; write it like facility = mail "
                                "and severity >= info, or quote it to search for the words");
    if (first == '$' || (first == ':' && filter_token_after(word).kind == TOKEN_COMMA))
        return error_set(error, "this looks like an rsyslog property; write it like app = sshd or "
                                "message = \"*text*\", or quote it to search for the word");
    return true;
}

static bool check_spelling(struct slice word, struct error *error)
{
    struct property property;
    const char *colon = memchr(word.data, ':', word.length);
    if (colon && is_field(slice_between(word.data, colon), &property))
        return error_set(error,
                         "\":\" is not an operator; write =, or quote \"%.*s\" to search for it",
                         SLICE_PRINTF(word));
    if (memchr(word.data, '*', word.length) || memchr(word.data, '?', word.length))
        return error_set(error,
                         "a search for words takes no wildcards; compare a field, as in message = "
                         "\"*text*\", or search for a whole word");
    if (word.data[0] == '-')
        return error_set(error, "\"-\" does not exclude a word; write \"not\", or quote \"%.*s\"",
                         SLICE_PRINTF(word));
    return true;
}

static bool check_operator_word(struct filter_token *word, struct error *error)
{
    struct filter_token next = filter_token_after(*word);
    if (next.kind == TOKEN_NOT)
        next = filter_token_after(next);
    const char *fix = find_fix(operator_words, COUNT_OF(operator_words), next);
    struct property property;
    if (!fix || !(is_field(word->text, &property) || filter_token_is(*word, "msg") ||
                  filter_token_after(next).kind == TOKEN_QUOTED))
        return true;
    *word = next;
    return error_set(error, "\"%.*s\" is not an operator; %s, or quote the words to search for",
                     SLICE_PRINTF(next.source), fix);
}

/* "host unreachable" is a fair search, but "severity err" and "fields.user" are not. */
static bool check_missing_operator(struct filter_token word, struct error *error)
{
    struct property property;
    if (!is_field(word.text, &property) ||
        (property.kind != PROPERTY_FIELD &&
         !names_priority(property.kind, filter_token_after(word).text)))
        return true;
    return error_set(error,
                     "%.*s has no operator; add = and a value (* for any), or quote it to search "
                     "for the word",
                     SLICE_PRINTF(word.text));
}

bool filter_advice_check_word(struct filter_token *word, struct error *error)
{
    return check_spelling(word->text, error) && check_operator_word(word, error) &&
           check_missing_operator(*word, error);
}

/* A phrase may well hold "code = 5" or "a >= b", but hardly a field's name before an operator. */
static bool has_comparison(const char *text, bool is_alone)
{
    for (struct filter_token name = filter_token_first(text); name.kind != TOKEN_END;
         name = filter_token_after(name)) {
        struct filter_token next = filter_token_after(name);
        bool is_spaced = next.source.data != filter_token_end(name);
        bool is_operator = next.kind == TOKEN_OPERATOR && !filter_token_is(next, "!");
        if (next.kind == TOKEN_NOT)
            next = filter_token_after(next);
        bool is_list = filter_token_is(next, "in") && filter_token_after(next).kind == TOKEN_OPEN;
        struct property property;
        if (is_field(name.text, &property) && (is_list || (is_operator && (is_alone || is_spaced))))
            return true;
        /* The field's name may be misspelt. */
        if (is_alone && name.source.data == text && is_operator && is_spaced &&
            !filter_token_is(next, "="))
            return true;
    }
    return false;
}

/* Like ("disk full" or panic), where "no such file or directory" has words side by side. */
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

/* Without the quotes round all of it, however many pairs there are, and the backslashes that they
 * made necessary. */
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

bool filter_advice_check_phrase(struct filter_token phrase, bool is_alone, struct error *error)
{
    char *text = unwrap(phrase);
    bool is_filter =
        has_comparison(text, is_alone) ||
        (is_alone && (is_expression(text) || (starts_with_selector(text) && strchr(text, '*'))));
    if (is_filter)
        error_set(error,
                  "quotes make this a phrase to find in the message; for a filter, take them off: "
                  "%.400s; for a phrase, leave out the symbols, which it ignores",
                  text);
    free(text);
    return !is_filter;
}
