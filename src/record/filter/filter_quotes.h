/* Quotes mark a phrase, but templating tools put them round a whole filter too. This tells the two
 * apart, so that a filter never becomes a phrase that matches nothing. */
#pragma once

#include "base/error.h"
#include "record/filter/filter_token.h"

/* If all of `text` is plainly a filter in quotes, gives that filter, for the caller to free. */
char *filter_quotes_remove(const char *text);

/* Turns an offset in what filter_quotes_remove makes of `text` into one in `text` itself. */
size_t filter_quotes_locate(const char *text, size_t offset);

/* Fails if a phrase might have been meant as a filter. If it `is_alone`, it is all of the text. */
bool filter_quotes_check_phrase(struct filter_token phrase, bool is_alone, struct error *error);
