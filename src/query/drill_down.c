#include "query/drill_down.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/utf8.h"
#include "net/address.h"
#include "query/stage/origin.h"
#include "record/filter/filter_quotes.h"
#include "record/number.h"

/* The length of the character that starts the text, or 0 if a one-line text box cannot hold it. */
static size_t span_of_plain(struct slice text)
{
    uint32_t character = 0;
    size_t length = utf8_decode(text, &character);
    return utf8_is_control(character) ? 0 : length;
}

static bool is_plain(struct slice text)
{
    for (size_t length; text.length && (length = span_of_plain(text));)
        text = slice_after(text, length);
    return !text.length;
}

/* Whether the language reads all that `out` has from `start` on as one name or value. */
static bool ends_in_one_token(struct buffer *out, size_t start)
{
    struct filter_token token = filter_token_first(buffer_text(out) + start);
    return filter_token_is_value(token) && token.source.length == out->length - start;
}

bool drill_append_name(const struct property *property, struct buffer *out)
{
    static const char *const quotes[] = {"", "\"", "'"};
    if (property->kind != PROPERTY_FIELD) {
        buffer_append(out, slice_from_text(property_name(property->kind)));
        return true;
    }
    size_t start = out->length;
    for (size_t i = 0; i < COUNT_OF(quotes) && property->key.length && is_plain(property->key);
         i++) {
        buffer_printf(out, "%sfields.%.*s%s", quotes[i], (int)property->key.length,
                      property->key.data, quotes[i]);
        if (ends_in_one_token(out, start))
            return true;
        out->length = start;
    }
    return false;
}

/* With no quotes a field's value could be taken for a number or a network, which match more. */
static bool append_bare(enum property_kind kind, struct slice value, struct buffer *out)
{
    if (!value.length || !is_plain(value) ||
        ((kind == PROPERTY_FIELD || kind == PROPERTY_PID) &&
         number_parse(value, &(struct number){0})))
        return false;
    size_t start = out->length;
    buffer_append(out, value);
    if (ends_in_one_token(out, start) && !strpbrk(buffer_text(out) + start, "*?[\\/\"'"))
        return true;
    out->length = start;
    return false;
}

bool drill_append_value(const struct property *property, struct slice value, struct buffer *out)
{
    enum property_kind kind = property->kind;
    /* A peer is compared with an address or a glob, and a host is never compared with a network. */
    bool needs_glob =
        kind == PROPERTY_PEER && value.length && !address_parse(value, &(struct address){0});
    bool hides_slash = needs_glob || kind == PROPERTY_HOST;
    if (!needs_glob && append_bare(kind, value, out))
        return true;
    bool is_exact = !needs_glob;
    buffer_append_byte(out, '"');
    while (value.length) {
        uint32_t character = 0;
        size_t length = utf8_decode(value, &character);
        if (!span_of_plain(value) || (hides_slash && character == '/')) {
            buffer_append_byte(out, '?');
            is_exact = false;
        } else {
            buffer_append(out, strchr("*?[\\\"", value.data[0]) ? SLICE("\\") : SLICE(""));
            buffer_append(out, slice_head(value, length));
        }
        value = slice_after(value, length ? length : 1);
    }
    buffer_append(out, needs_glob ? SLICE("*\"") : SLICE("\""));
    return is_exact;
}

bool drill_append_term(const struct property *property, struct slice value, struct buffer *out)
{
    drill_append_name(property, out);
    buffer_append(out, SLICE(" = "));
    return drill_append_value(property, value, out);
}

static bool has_or(const char *filter)
{
    size_t depth = 0;
    struct filter_token token = filter_token_first(filter);
    for (; token.kind != TOKEN_END && (depth || token.kind != TOKEN_OR);
         token = filter_token_after(token))
        depth += (size_t)((token.kind == TOKEN_OPEN) - (token.kind == TOKEN_CLOSE));
    return token.kind == TOKEN_OR;
}

/* A query in the making, as the parts that follow each other in it. */
struct draft {
    struct buffer filter;
    struct buffer stages;
    struct buffer where;
    struct buffer last_stages;
    bool needs_parentheses;
};

static struct draft start_draft(const char *query)
{
    struct draft draft = {0};
    char *text = filter_quotes_remove(query);
    text = text ? text : memory_strdup(query);
    char *rest = statement_cut_at_pipe(text);
    buffer_append(&draft.filter, slice_trim(slice_from_text(text)));
    draft.needs_parentheses = has_or(text);
    while (rest && !statement_starts_rows(rest)) {
        const char *stage = rest;
        rest = statement_cut_at_pipe(rest);
        buffer_append(&draft.stages, SLICE(" | "));
        buffer_append(&draft.stages, slice_trim(slice_from_text(stage)));
    }
    free(text);
    return draft;
}

static void narrow(struct draft *draft, const struct property *property, struct slice value,
                   bool is_ambiguous)
{
    /* A stage may create the field, so its test must follow the stages. Any other test goes in the
     * filter, where the source's indexes can serve it. */
    bool is_late = property->kind == PROPERTY_FIELD && draft->stages.length;
    struct buffer *terms = is_late ? &draft->where : &draft->filter;
    /* A test for an absent value is undecided on records with unread fields, and would drop them.
     * In an ambiguous column, only `exactly` tests for absence. */
    if (value.length || !is_ambiguous) {
        if (!is_late && draft->needs_parentheses) {
            struct buffer enclosed = {0};
            buffer_printf(&enclosed, "(%s)", buffer_text(terms));
            buffer_free(terms);
            *terms = enclosed;
            draft->needs_parentheses = false;
        }
        buffer_append(terms, terms->length ? SLICE(" and ")
                             : is_late     ? SLICE(" | where ")
                                           : SLICE(""));
        is_ambiguous |= !drill_append_term(property, value, terms);
    }
    if (is_ambiguous) {
        buffer_append(&draft->last_stages, SLICE(" | exactly "));
        drill_append_name(property, &draft->last_stages);
        buffer_append_byte(&draft->last_stages, ' ');
        origin_append_text(value, &draft->last_stages);
    }
}

static void finish_draft(struct draft *draft, struct buffer *out)
{
    struct buffer *parts[] = {&draft->stages, &draft->where, &draft->last_stages};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append(&draft->filter, buffer_slice(parts[i]));
        buffer_free(parts[i]);
    }
    buffer_append(out, slice_trim(buffer_slice(&draft->filter)));
    buffer_free(&draft->filter);
}

void drill_append_query(const char *query, const struct property *by, const struct slice *values,
                        size_t count, struct buffer *out)
{
    struct draft draft = start_draft(query ? query : "");
    for (size_t i = 0; i < count; i++)
        narrow(&draft, &by[i], values[i], false);
    finish_draft(&draft, out);
}

void drill_append_row(const char *query, const struct statement *statement,
                      const struct table *table, size_t row, struct buffer *out)
{
    const struct row_stage *stage = statement->rows;
    const struct cell *cells = table_row(table, row) + (stage->every.length != 0);
    struct draft draft = start_draft(query);
    for (size_t i = 0; i < stage->by_count; i++)
        narrow(&draft, &stage->by[i], cells[i].text, table->is_ambiguous[i]);
    if (stage->stage.type == &patterns_stage) {
        buffer_append(&draft.last_stages, SLICE(" | "));
        origin_append_like(table->leaves, table->leaf_count, cells[1].leaf->pattern,
                           &draft.last_stages);
    }
    finish_draft(&draft, out);
}
