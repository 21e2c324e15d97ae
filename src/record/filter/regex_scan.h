/* A search that follows every way of matching at once, in one pass over the text. It is slower than
 * backtracking on most text, but `a.*b.*c` costs it the same for each byte of any line. */
#pragma once

#include "record/filter/regex.h"

/* Immutable, so threads may share one. */
struct regex_scan;

/* Takes a valid pattern. Gives NULL if its meaning rests on backtracking, as with an atomic group,
 * or if one pass cannot answer it, as with a back reference or a lookahead. */
struct regex_scan *regex_scan_compile(struct slice pattern, bool ignores_case);
void regex_scan_free(struct regex_scan *scan);

/* Gives up if more ways of matching are open at once than the text's length allows for. */
enum regex_result regex_scan_search(const struct regex_scan *scan, struct slice text);
