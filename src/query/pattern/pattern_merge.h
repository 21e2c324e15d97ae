/* Blanks the words that vary among otherwise equal patterns, such as the names of users. */
#pragma once

#include "query/aggregate/groups.h"

/* Tells the patterns that were seen before some time from those that are new. */
struct pattern_history {
    bool (*is_new)(const struct pattern_history *history, struct group *pattern);
};

/* The groups' keys are patterns: see blanking.h. The result does not depend on their order. A new
 * pattern is no proof that an ordinary word of an old one varies, so it cannot hide itself. */
void pattern_merge(struct groups *patterns, const struct pattern_history *history);
