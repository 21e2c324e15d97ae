/* Recognises the habits that people bring from Splunk, LogQL, SQL and the shell, and says what to
 * write. The functions that explain a mistake return false. */
#pragma once

#include "base/error.h"
#include "record/filter/filter_token.h"

/* What to write in place of this word for a stage or a function of `stats`, or NULL. */
const char *stage_advice_for_stage(struct filter_token word);
const char *stage_advice_for_function(struct filter_token word);

/* Explains a token that cannot stand in a stage where the `expected` thing should. */
bool stage_advice_unexpected(struct filter_token token, const char *expected, bool makes_rows,
                             struct error *error);

/* Fails if a filter, from `token` on, holds what was probably meant as a stage or as SQL. It then
 * moves `token` there. */
bool stage_advice_check_filter(struct filter_token *token, struct error *error);

/* A whole sentence on a field that no record had. */
void stage_advice_for_absent_field(struct slice key, struct error *note);
