/* Cuts a filter's text into tokens. Cutting never fails: what is wrong becomes a token too. */
#pragma once

#include "base/slice.h"

enum filter_token_kind {
    TOKEN_END,
    TOKEN_BARE,
    TOKEN_QUOTED,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_NOT,
    TOKEN_OPEN,
    TOKEN_CLOSE,
    TOKEN_COMMA,
    TOKEN_OPERATOR, /* any run of = ! ~ < >, whether or not it means anything */
    TOKEN_FOREIGN,  /* a run of & | ;, or a curly quote */
    TOKEN_UNCLOSED, /* a quote and all that follows it */
};

struct filter_token {
    enum filter_token_kind kind;
    struct slice source; /* as it was written */
    struct slice text;   /* the same without its quotes; backslashes are all still there */
};

/* The first token of `text`, which ends with a NUL. */
struct filter_token filter_token_first(const char *text);

/* The column of the byte at `offset`, in characters from 1. */
size_t filter_token_column(const char *text, size_t offset);

static inline const char *filter_token_end(struct filter_token token)
{
    return token.source.data + token.source.length;
}

static inline struct filter_token filter_token_after(struct filter_token token)
{
    return filter_token_first(filter_token_end(token));
}

static inline bool filter_token_is_value(struct filter_token token)
{
    return token.kind == TOKEN_BARE || token.kind == TOKEN_QUOTED;
}

/* Whether the token is this bare word, in any case. */
static inline bool filter_token_is(struct filter_token token, const char *word)
{
    return slice_is_keyword(token.source, word);
}
