/* Recognises the habits that people bring from other filter languages, and says what to write. */
#pragma once

#include "base/error.h"
#include "record/filter/filter_token.h"

/* A row in a table of advice. */
struct filter_habit {
    const char *words; /* the ways to write it, parted by spaces */
    const char *fix;
};

/* The fix for the token, in any case, or NULL. */
const char *filter_advice_find_fix(const struct filter_habit *habits, size_t count,
                                   struct filter_token token);

/* Explains a token that cannot stand where the `expected` thing should. Returns false. */
bool filter_advice_unexpected(struct filter_token token, const char *expected, struct error *error);

/* Explains a TOKEN_OPERATOR that the language lacks. Returns false. */
bool filter_advice_operator(struct filter_token token, struct error *error);

/* Whether the text starts like mail.*, *.info, auth,authpriv.none or kern.!=debug. */
bool filter_advice_is_selector(const char *text);

/* Fails if a bare word starts one of rsyslog's selectors or property filters, or LogQL's. */
bool filter_advice_check_selector(struct filter_token word, struct error *error);

/* Fails if a bare word, with what follows it, was probably not meant as a word to search for. It
 * then moves `word` to the token at fault. */
bool filter_advice_check_word(struct filter_token *word, struct error *error);
