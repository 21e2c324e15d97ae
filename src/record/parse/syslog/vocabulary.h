/* English words that log messages often start with, so that they are not taken for names. */
#pragma once

#include "base/slice.h"

enum word_class {
    WORD_UNKNOWN,
    WORD_SUBJECT, /* "disk", "backup": starts sentences, and may also name a host or an app */
    WORD_PROSE,   /* "the", "failed", "connection": names neither */
    WORD_LEVEL    /* "warn", "info" */
};

/* Ignores letter case. */
enum word_class vocabulary_classify(struct slice word);
