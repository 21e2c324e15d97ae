/* Recursive descent over this grammar:
 *
 *     any  = all {"or" all}
 *     all  = term {["and"] term}
 *     term = "not" term | "(" any ")" | FIELD OPERATOR VALUE
 *          | FIELD ["not"] "in" "(" VALUE {"," VALUE} ")" | WORDS
 */
#include "record/filter/filter.h"

#include "base/memory.h"
#include "record/filter/filter_advice.h"
#include "record/filter/filter_comparison.h"
#include "record/filter/filter_quotes.h"
#include "record/filter/words.h"

enum { DEEPEST_NESTING = 64 };

struct filter_parser {
    struct filter_token token;        /* the next to be taken */
    const struct filter_names *names; /* or NULL */
    bool has_one_token;
    unsigned depth;
    struct words *words; /* made when first needed */
    const char *mistake; /* where the error is */
    struct error *error;
};

static const struct operator_form {
    const char *text;
    enum filter_relation relation;
    bool is_regex;
    bool negated;
} operators[] = {
    {"=", FILTER_EQUAL, false, false},     {"==", FILTER_EQUAL, false, false},
    {"!=", FILTER_EQUAL, false, true},     {"~", FILTER_EQUAL, true, false},
    {"!~", FILTER_EQUAL, true, true},      {"<", FILTER_LESS, false, false},
    {"<=", FILTER_AT_MOST, false, false},  {">", FILTER_GREATER, false, false},
    {">=", FILTER_AT_LEAST, false, false},
};

static struct filter_token take(struct filter_parser *parser)
{
    struct filter_token token = parser->token;
    parser->token = filter_token_after(token);
    return token;
}

static bool take_if(struct filter_parser *parser, enum filter_token_kind kind)
{
    if (parser->token.kind != kind)
        return false;
    take(parser);
    return true;
}

/* Records the token as the position of the error that was just set. Returns NULL. */
static struct filter_node *blame(struct filter_parser *parser, struct filter_token token)
{
    parser->mistake = token.source.data;
    return NULL;
}

static struct filter_node *unexpected(struct filter_parser *parser, const char *expected)
{
    filter_advice_unexpected(parser->token, expected, parser->error);
    return blame(parser, parser->token);
}

static struct filter_node *negate_if(bool negated, struct filter_node *node)
{
    return negated && node ? filter_node_new(FILTER_NOT, node) : node;
}

/* Operands as they are parsed. */
struct sequence {
    struct filter_node *first;
    struct filter_node *last;
};

/* A NULL node means that parsing failed. The nodes added so far are then freed. */
static bool sequence_add(struct sequence *sequence, struct filter_node *node)
{
    if (!node) {
        filter_node_free(sequence->first);
        return false;
    }
    *(sequence->last ? &sequence->last->next : &sequence->first) = node;
    sequence->last = node;
    return true;
}

static bool are_of_one_priority(const struct filter_node *a, const struct filter_node *b)
{
    return a->kind == FILTER_PRIORITY && b->kind == FILTER_PRIORITY &&
           a->property.kind == b->property.kind;
}

static struct filter_node *sequence_join(struct sequence sequence, enum filter_kind kind)
{
    /* A choice among severities, or among facilities, is one test. */
    struct filter_node *first = sequence.first;
    while (kind == FILTER_OR && first->next && are_of_one_priority(first, first->next)) {
        struct filter_node *merged = first->next;
        first->priorities |= merged->priorities;
        first->next = merged->next;
        merged->next = NULL;
        filter_node_free(merged);
    }
    return first->next ? filter_node_new(kind, first) : first;
}

/* Takes a word or a value. `f(x)` and `a"b"` are refused, since they would be two terms. */
static bool take_whole(struct filter_parser *parser)
{
    const char *end = filter_token_end(take(parser));
    struct filter_token next = parser->token;
    if (next.source.data != end || !(filter_token_is_value(next) || next.kind == TOKEN_OPEN))
        return true;
    blame(parser, next);
    return error_set(parser->error,
                     "%.*s touches the text before it; put one pair of quotes round both, or a "
                     "space between them",
                     SLICE_PRINTF(next.source));
}

static struct filter_node *parse_value(struct filter_parser *parser,
                                       struct filter_comparison comparison)
{
    comparison.value = parser->token;
    if (!filter_token_is_value(comparison.value))
        return unexpected(parser, comparison.is_regex ? "a pattern in quotes" : "a value");
    if (!take_whole(parser))
        return NULL;
    size_t offset = 0;
    struct filter_node *node = filter_comparison_node(&comparison, &offset, parser->error);
    if (!node)
        parser->mistake = comparison.value.source.data + offset;
    return node;
}

/* Gives `inside` if the parenthesis closes here. */
static struct filter_node *parse_close(struct filter_parser *parser, struct filter_token open,
                                       struct filter_node *inside)
{
    if (!inside || take_if(parser, TOKEN_CLOSE))
        return inside;
    filter_node_free(inside);
    if (parser->token.kind != TOKEN_END)
        return unexpected(parser, "a comma or )");
    error_set(parser->error, "this ( is never closed; add )");
    return blame(parser, open);
}

static struct filter_node *parse_list(struct filter_parser *parser, struct property property)
{
    struct filter_token open = take(parser);
    if (open.kind != TOKEN_OPEN) {
        error_set(parser->error, "\"in\" takes a list in parentheses; write in (a, b)");
        return blame(parser, open);
    }
    struct filter_comparison comparison = {.property = property, .relation = FILTER_EQUAL};
    struct sequence values = {0};
    do {
        if (!sequence_add(&values, parse_value(parser, comparison)))
            return NULL;
    } while (take_if(parser, TOKEN_COMMA));
    return parse_close(parser, open, sequence_join(values, FILTER_OR));
}

static struct filter_node *parse_comparison(struct filter_parser *parser)
{
    struct filter_token name = take(parser);
    struct property property;
    const struct filter_names *names = parser->names;
    if (!(names ? names->resolve(names->context, name.text, &property, parser->error)
                : property_parse(name.text, &property, parser->error)))
        return blame(parser, name);

    bool negated = take_if(parser, TOKEN_NOT);
    struct filter_token symbol = take(parser);
    if (symbol.kind != TOKEN_OPERATOR)
        return negate_if(negated, parse_list(parser, property));
    for (const struct operator_form *form = operators; form < operators + COUNT_OF(operators);
         form++) {
        if (filter_token_is(symbol, form->text)) {
            struct filter_comparison comparison = {
                .property = property, .is_regex = form->is_regex, .relation = form->relation};
            return negate_if(form->negated, parse_value(parser, comparison));
        }
    }
    filter_advice_operator(symbol, parser->error);
    return blame(parser, symbol);
}

static struct filter_node *parse_words(struct filter_parser *parser)
{
    struct filter_token token = parser->token;
    if (token.kind == TOKEN_BARE && !filter_advice_check_word(&token, parser->error))
        return blame(parser, token);
    if (!take_whole(parser))
        return NULL;
    if (token.kind == TOKEN_QUOTED &&
        !filter_quotes_check_phrase(token, parser->has_one_token, parser->error))
        return blame(parser, token);
    if (!parser->words)
        parser->words = words_new(parser->error);
    if (!parser->words)
        return blame(parser, token);

    struct slice folded = words_fold(parser->words, token.text);
    if (slice_trim(folded).length == 0) {
        error_set(parser->error,
                  "%.*s has no letter or digit to search for; to find symbols, write message = "
                  "\"*text*\"",
                  SLICE_PRINTF(token.source));
        return blame(parser, token);
    }
    struct filter_node *node = filter_node_new(FILTER_WORDS, NULL);
    node->property.kind = PROPERTY_MESSAGE;
    filter_node_set_text(node, slice_to_text(folded));
    node->phrase = words_phrase(filter_node_text(node));
    return node;
}

/* "in" is a plain word unless a field comes before it or a list after it, as in `logged in`. */
static bool starts_comparison(struct filter_token name)
{
    struct filter_token next = filter_token_after(name);
    if (next.kind == TOKEN_OPERATOR)
        return !filter_token_is(next, "!");
    if (next.kind == TOKEN_NOT)
        next = filter_token_after(next);
    struct property property;
    struct error ignored;
    return filter_token_is(next, "in") && (filter_token_after(next).kind == TOKEN_OPEN ||
                                           property_parse(name.text, &property, &ignored));
}

/* Makes one token of a name like p95(took), if a comparison follows. */
static struct filter_token join_call(struct filter_token word)
{
    struct filter_token open = filter_token_after(word);
    struct filter_token close = filter_token_after(filter_token_after(open));
    if (word.kind != TOKEN_BARE || open.kind != TOKEN_OPEN ||
        open.source.data != filter_token_end(word) || close.kind != TOKEN_CLOSE)
        return word;
    struct slice whole = slice_between(word.source.data, filter_token_end(close));
    struct filter_token call = {TOKEN_BARE, whole, whole};
    return starts_comparison(call) ? call : word;
}

static struct filter_node *parse_any(struct filter_parser *parser);
static struct filter_node *parse_term(struct filter_parser *parser);

static struct filter_node *parse_nested(struct filter_parser *parser)
{
    struct filter_token first = take(parser);
    if (parser->depth == DEEPEST_NESTING) {
        error_set(parser->error,
                  "parentheses and \"not\" nest more than %d deep; flatten the filter",
                  DEEPEST_NESTING);
        return blame(parser, first);
    }
    parser->depth++;
    struct filter_node *node = first.kind == TOKEN_NOT
                                   ? negate_if(true, parse_term(parser))
                                   : parse_close(parser, first, parse_any(parser));
    parser->depth--;
    return node;
}

static struct filter_node *parse_term(struct filter_parser *parser)
{
    if (parser->names)
        parser->token = join_call(parser->token);
    struct filter_token token = parser->token;
    if (token.kind == TOKEN_NOT || token.kind == TOKEN_OPEN)
        return parse_nested(parser);
    if (!filter_token_is_value(token))
        return unexpected(parser, "a word or a test such as app = sshd");
    if (token.kind == TOKEN_BARE && !filter_advice_check_selector(token, parser->error))
        return blame(parser, token);
    return starts_comparison(token) ? parse_comparison(parser) : parse_words(parser);
}

static bool ends_all(struct filter_token token)
{
    return token.kind == TOKEN_END || token.kind == TOKEN_CLOSE || token.kind == TOKEN_OR;
}

static struct filter_node *parse_all(struct filter_parser *parser)
{
    struct sequence terms = {0};
    do {
        if (!sequence_add(&terms, parse_term(parser)))
            return NULL;
    } while (take_if(parser, TOKEN_AND) || !ends_all(parser->token));
    return sequence_join(terms, FILTER_AND);
}

static struct filter_node *parse_any(struct filter_parser *parser)
{
    struct sequence choices = {0};
    do {
        if (!sequence_add(&choices, parse_all(parser)))
            return NULL;
    } while (take_if(parser, TOKEN_OR));
    return sequence_join(choices, FILTER_OR);
}

static struct filter_node *parse_whole(struct filter_parser *parser)
{
    if (parser->token.kind == TOKEN_END) {
        error_set(parser->error, "the filter is empty; write one such as severity >= warning");
        return blame(parser, parser->token);
    }
    parser->has_one_token = filter_token_after(parser->token).kind == TOKEN_END;
    struct filter_node *root = parse_any(parser);
    if (!root || parser->token.kind == TOKEN_END)
        return root;
    filter_node_free(root);
    error_set(parser->error, "this ) closes nothing; remove it, or add ( before it");
    return blame(parser, parser->token);
}

struct filter *filter_parse_piece(const char *text, const struct filter_names *names,
                                  size_t *offset, struct error *error)
{
    struct filter *filter = memory_zeroed(sizeof *filter);
    char *unquoted = filter_quotes_remove(text);
    filter->source = unquoted ? unquoted : memory_strdup(text);

    struct filter_parser parser = {
        .token = filter_token_first(filter->source), .names = names, .error = error};
    filter->root = parse_whole(&parser);
    words_free(parser.words);
    if (filter->root)
        return filter;
    *offset = filter_quotes_locate(text, (size_t)(parser.mistake - filter->source));
    filter_free(filter);
    return NULL;
}

struct filter *filter_parse(const char *text, struct error *error)
{
    return filter_parse_and_point(text, &(size_t){0}, error);
}

struct filter *filter_parse_and_point(const char *text, size_t *column, struct error *error)
{
    struct error cause;
    size_t offset = 0;
    struct filter *filter = filter_parse_piece(text, NULL, &offset, &cause);
    if (!filter) {
        *column = filter_token_column(text, offset);
        error_set(error, "column %zu of the filter: %s", *column, cause.text);
    }
    return filter;
}
