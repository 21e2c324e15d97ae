#include "record/filter/filter_advice.h"

#include <strings.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "record/priority.h"
#include "record/property.h"

static const struct filter_habit symbols[] = {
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
    {"<> =! !==", "write !="},
    {"===", "write ="},
};

/* Words that are operators elsewhere. Most are plain English too, unless they follow a field. */
static const struct filter_habit operator_words[] = {
    {"contains", "write FIELD = \"*text*\""},
    {"contains_i", "write FIELD ~ \"(?i)text\""},
    {"startswith", "write FIELD = \"text*\""},
    {"endswith", "write FIELD = \"*text\""},
    {"like", "write = with * and ?"},
    {"matches regex regexp", "write ~"},
    {"exists", "write FIELD = *"},
    {"between", "write >= and <="},
    {"is", "write = or !="},
    {"equals isequal eq", "write ="},
    {"ne", "write !="},
    {"lt", "write <"},
    {"le", "write <="},
    {"gt", "write >"},
    {"ge", "write >="},
};

const char *filter_advice_find_fix(const struct filter_habit *habits, size_t count,
                                   struct filter_token token)
{
    for (size_t i = 0; i < count; i++) {
        struct slice words = slice_from_text(habits[i].words);
        for (struct slice word; (word = slice_next_item(&words)).length;) {
            if (word.length == token.source.length &&
                strncasecmp(word.data, token.source.data, word.length) == 0)
                return habits[i].fix;
        }
    }
    return NULL;
}

bool filter_advice_operator(struct filter_token token, struct error *error)
{
    const char *fix = filter_advice_find_fix(symbols, COUNT_OF(symbols), token);
    return error_set(error, "\"%.*s\" is not an operator; %s", SLICE_PRINTF(token.source),
                     fix ? fix : "use = != ~ !~ < <= > >= or in, and quote a value with symbols");
}

static bool starts_stage(struct filter_token token)
{
    static const char *const words[] = {"extract", "where", "stats", "top", "patterns"};
    for (size_t i = 0; i < COUNT_OF(words) && filter_token_is(token, "|"); i++) {
        if (filter_token_is(filter_token_after(token), words[i]))
            return true;
    }
    return false;
}

bool filter_advice_unexpected(struct filter_token token, const char *expected, struct error *error)
{
    if (token.kind == TOKEN_UNCLOSED)
        return error_set(error, "this quote is never closed; add %c where the text ends",
                         token.source.data[0]);
    if (token.kind == TOKEN_FOREIGN && (unsigned char)token.source.data[0] >= 0x80)
        return error_set(error, "%.*s is a curly quote; use \" or '", SLICE_PRINTF(token.source));
    if (starts_stage(token))
        return error_set(error, "a stage cannot be part of a filter; join tests with \"and\", and "
                                "keep stages for the end of a query to search or tail");
    if (token.kind == TOKEN_FOREIGN || filter_advice_find_fix(symbols, COUNT_OF(symbols), token))
        return filter_advice_operator(token, error);
    if (token.kind == TOKEN_COMMA)
        return error_set(error, "a comma belongs between the values of a list; write FIELD in "
                                "(a, b), or quote the text that it is part of");
    if (token.kind == TOKEN_END)
        return error_set(error, "the filter ends too soon; add %s", expected);
    return error_set(error, "unexpected %.*s; put %s here, or quote it if it is plain text",
                     SLICE_PRINTF(token.source), expected);
}

/* Whether `name` is the name of a severity or facility. Numbers do not count, since "10.0" is not a
 * selector. */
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

bool filter_advice_is_selector(const char *text)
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

bool filter_advice_check_selector(struct filter_token word, struct error *error)
{
    char first = word.text.data[0];
    if (filter_advice_is_selector(word.text.data))
        return error_set(error,
                         "this looks like a syslog selector; for example, mail.* is facility = "
                         "mail, and *.info is severity >= info; or quote it to search for "
                         "the words");
    if (first == '{' && filter_token_after(word).kind == TOKEN_OPERATOR)
        return error_set(error, "this looks like a LogQL selector; leave out the braces, as in "
                                "app = sshd and host = web-1");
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
    const char *fix = filter_advice_find_fix(operator_words, COUNT_OF(operator_words), next);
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
