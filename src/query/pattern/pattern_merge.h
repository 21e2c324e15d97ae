/* Blanks the words that vary among otherwise equal patterns, such as the names of users. */
#pragma once

#include "query/aggregate/groups.h"

/* The groups' keys are patterns: see blanking.h. The result does not depend on their order. */
void pattern_merge(struct groups *patterns);
