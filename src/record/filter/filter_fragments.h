/* Lists the plain pieces of text in a filter's test, which an index can look for in place of the
 * whole pattern. */
#pragma once

#include "base/buffer.h"
#include "record/filter/filter_tree.h"

/* Appends runs of ASCII letters and digits that every value which passes the test must hold, with a
 * space on either side of each. There may be none, but for FILTER_TEXT every run of its text is
 * given. Returns whether a value may hold them in another case. */
bool filter_fragments_list(const struct filter_node *test, struct buffer *out);
