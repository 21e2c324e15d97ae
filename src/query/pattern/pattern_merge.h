/* Blanks the words that vary among otherwise equal patterns, such as the names of users. */
#pragma once

#include "query/aggregate/groups.h"

/* Tells the patterns that were seen before some time from those that are new. */
struct pattern_history {
    bool (*is_new)(const struct pattern_history *history, struct group *pattern);
};

/* A key as it was before the merging, and the pattern that it ends in. */
struct pattern_leaf {
    struct slice key;
    struct slice pattern;
};

/* The groups' keys are patterns: see blanking.h. The result does not depend on their order. New
 * patterns do not count as evidence that an ordinary word of an old one varies, so a new pattern
 * cannot hide by merging with it. Each leaf's `pattern` must be one of the keys, and is updated as
 * that key is merged. */
void pattern_merge(struct groups *patterns, const struct pattern_history *history,
                   struct pattern_leaf *leaves, size_t leaf_count);
