/* English words that log messages often start with, so that they are not taken for names. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

enum word_class {
    WORD_UNKNOWN,
    WORD_SUBJECT, /* "disk", "backup": starts sentences, and may also name a host or an app */
    WORD_PROSE,   /* "the", "failed", "connection": names neither */
    WORD_VERB,    /* "is", "went": what comes before it is a part of the same sentence */
    WORD_STREAM,  /* "stdout" */
    WORD_LEVEL    /* "warn", "info" */
};

/* Ignores letter case. */
enum word_class vocabulary_classify(struct slice word);

/* Whether those letters and a number name a part of a machine, as in "eth0". */
bool vocabulary_is_part(struct slice stem);

/* Whether a host's name is likely to end in that label, as in "com" or "local". */
bool vocabulary_is_domain(struct slice label);

/* "PPPoE" or "IKEv2". The word must not be empty. */
bool vocabulary_is_protocol(struct slice word);

enum { VOCABULARY_ENDING_LENGTH = 3, VOCABULARY_ENDING_COUNT = 2048 };

/* Only for vocabulary_may_end_in_label. */
extern bool vocabulary_label_endings[VOCABULARY_ENDING_COUNT];

static inline size_t vocabulary_ending(struct slice word)
{
    const unsigned char *end = (const unsigned char *)word.data + word.length;
    return (((end[-3] & 31U) * 37 + (end[-2] & 31U)) * 37 + (end[-1] & 31U)) %
           VOCABULARY_ENDING_COUNT;
}

/* A quick test that a word passes if it ends in a level or a stream, and few others do. */
static inline bool vocabulary_may_end_in_label(struct slice word)
{
    return word.length >= VOCABULARY_ENDING_LENGTH &&
           vocabulary_label_endings[vocabulary_ending(word)];
}
