/* Rules out most texts that lack a phrase, by a quick look for the phrase's clue. */
#pragma once

#include "record/filter/words.h"
#include "record/record.h"

/* After false, no part of the text holds the phrase either, and the text has no escapes. */
bool words_may_hold(struct slice text, const struct phrase *phrase);

/* Bit masks over up to 64 records. A record that is in neither lacks the phrase. */
struct word_prospects {
    uint64_t by_message; /* words_may_hold is true of its message */
    uint64_t by_fields;  /* it has fields beside the message, or some that could not be read */
};

struct word_prospects words_find_prospects(const struct record *records, uint64_t candidates,
                                           const struct phrase *phrase);
